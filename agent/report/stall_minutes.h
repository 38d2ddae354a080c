// Each exclusive CPU's stalls in the last hour, by the minute, for the page.
#pragma once

#include <memory>
#include <vector>

#include "agent/node/state/stall.h"

namespace cpuwarden {

struct StallMinute {
  struct Cpu {
    int cpu = 0;
    Duration stalled{};
    Duration longest{};  // of the stalls over the threshold
  };

  Instant start;
  std::vector<Cpu> cpus;  // the recorded CPUs, in order

  // Null if the CPU was not recorded.
  [[nodiscard]] const Cpu* find(int cpu) const;
};

// Reports share the minutes that have ended, so that a copy costs little.
class StallMinutes {
 public:
  static constexpr int kKept = 60;

  // A reading goes to the minute in which it was taken.
  void add(const std::vector<StallReading>& readings, Instant now);
  // The kKept minutes that end with the one under way. A minute without a reading is null.
  [[nodiscard]] std::vector<const StallMinute*> up_to(Instant now) const;

 private:
  std::vector<std::shared_ptr<const StallMinute>> minutes_;  // the oldest first
};

}  // namespace cpuwarden
