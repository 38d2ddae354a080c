#pragma once

#include <map>
#include <optional>
#include <vector>

#include "agent/node/derive/sizing/forecast.h"
#include "agent/report/wait_totals.h"
#include "agent/tracing/cpu_meter.h"

namespace cpuwarden {

// Empties the kernel's table of demand, and replays each container's periods.
class DemandRecorder {
 public:
  // The table holds 25 seconds.
  static constexpr Duration kReadWithin = 15500ms;

  DemandRecorder(const BpfPrograms& programs, const SlotTable& slots, Instant now);

  // Call it before the CPU meter is read. A slice that ends in between is then not counted twice.
  void close_periods(Instant now);
  // `waits` is of the same time, and has each container that ran or waited.
  void read(const CpuMeter& meter, const WaitReading& waits, const WaitCounter& counter,
            const Snapshot& snapshot, WallTime now);
  // Call it before a slot is handed on.
  void forget(std::uint32_t slot);
  // The readings made since the last call.
  std::vector<ContainerDemand> take_readings() { return std::exchange(readings_, {}); }

 private:
  struct Followed {
    QuotaReplay replay;
    ContainerDemand unnamed;  // until the container's name is known
    std::optional<cw_throttling> counted;
  };

  void add_open_slices(const CpuMeter& meter) const;
  ThrottlingCurve replay(std::uint32_t slot);
  void read_quota(std::uint32_t slot, ContainerUse& use);

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  std::map<std::uint32_t, Followed> by_slot_;
  std::uint64_t first_unread_;
  std::uint64_t first_open_;
  bool has_overrun_ = false;
  std::vector<std::int64_t> wanted_;  // scratch
  std::vector<ContainerDemand> readings_;
};

}  // namespace cpuwarden
