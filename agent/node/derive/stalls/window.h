#pragma once

#include <deque>

#include "agent/node/state/stall.h"

namespace cpuwarden {

// Keeps one CPU's last readings, to say who stalled its owner lately.
class StallWindow {
 public:
  void add(const StallReading& reading, Instant now);
  [[nodiscard]] RecentStalls recent() const;

 private:
  struct Part {
    Instant end;
    Duration span{};
    std::vector<CulpritTime> culprits;
    Duration taken_by_tasks{};
  };

  std::string pod_uid_;
  std::deque<Part> parts_;
  std::deque<std::pair<Instant, Stall>> worst_;  // each is later and shorter than the one before
  std::optional<CulpritTime> unbooked_;
};

}  // namespace cpuwarden
