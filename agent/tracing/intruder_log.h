#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "agent/node/state/intrusion.h"
#include "agent/tracing/cpu_meter.h"

namespace cpuwarden {

// Collects the banks' short-lived intruder tables into a view of the last minute.
class IntruderLog {
 public:
  IntruderLog(const BpfPrograms& programs, const SlotTable& slots, const CpuMeter& meter)
      : programs_(programs), slots_(slots), meter_(meter) {}

  // From now on, tasks outside the pod with this slot intrude on the CPU. Zero ends the watch.
  void watch(int cpu, std::uint32_t owner, Instant now);
  // Call at least once a period.
  void read(Instant now);
  [[nodiscard]] std::vector<Intrusion> recent(Instant now) const;

 private:
  // By period and row. Reading a row again overwrites it, so nothing is counted twice.
  using Rows = std::map<std::pair<std::uint32_t, int>, Intrusion>;

  [[nodiscard]] Intrusion identify(int cpu, std::uint32_t slot, const __u64* comm) const;

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  const CpuMeter& meter_;
  std::map<int, Rows> watched_;
};

}  // namespace cpuwarden
