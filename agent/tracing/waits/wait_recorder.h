#pragma once

#include <memory>
#include <vector>

#include "agent/report/wait_totals.h"
#include "agent/tracing/cpu_meter.h"
#include "agent/tracing/waits/wait_meter.h"

namespace cpuwarden {

// Collects the containers' waits under their names.
class WaitRecorder {
 public:
  static constexpr std::size_t kCulpritsOfAReading = 12;

  WaitRecorder(const BpfPrograms& programs, const SlotTable& slots, Instant now)
      : slots_(slots), meter_(programs, slots), read_at_(now) {}

  // `spent` is the CPU time since the last call. Returns each slot's waits by cause.
  std::map<std::uint32_t, WaitCauses> read(const std::vector<CpuMeter::Spent>& spent,
                                           const Snapshot& snapshot, Instant now);
  // The readings made since the last call.
  WaitReadings take_readings() { return std::exchange(new_readings_, {}); }
  [[nodiscard]] const WaitReadings& recent() const { return recent_; }
  [[nodiscard]] const WaitCounter& counter() const { return counter_; }

 private:
  struct KnownParty {
    std::shared_ptr<const WaitParty> party;
    Instant checked_at;
  };

  std::shared_ptr<const WaitParty> party_of(std::uint32_t slot, const Snapshot& snapshot);

  const SlotTable& slots_;
  WaitMeter meter_;
  WaitCounter counter_;
  std::vector<KnownParty> parties_;  // by slot
  WaitReadings recent_;
  WaitReadings new_readings_;
  Instant read_at_;
};

}  // namespace cpuwarden
