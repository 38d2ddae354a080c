#pragma once

#include <cstdint>
#include <vector>

#include "agent/node/state/wait.h"
#include "agent/tracing/slot_table.h"

namespace cpuwarden {

// Empties the kernel's tables of waits.
class WaitMeter {
 public:
  static constexpr Duration kLongWait = 1s;

  struct Lost {
    std::uint32_t victim = 0;
    WaitCause cause = WaitCause::kUnknown;
    std::uint32_t culprit = 0;  // the slot of a whole pod or of a unit; else 0
    bool found_no_row = false;
    Duration time{};
  };

  WaitMeter(const BpfPrograms& programs, const SlotTable& slots)
      : programs_(programs), slots_(slots) {}

  // What each slot has lost since the last call, on all CPUs, in the order of the victims. Waits
  // that still go on count once they are long.
  std::vector<Lost> read(Instant now);

 private:
  void catch_up(Instant now) const;
  void add_unnamed(std::vector<Lost>& lost);

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  std::vector<WaitCauses> unnamed_;  // by slot, as last read
};

}  // namespace cpuwarden
