#pragma once

#include <deque>

#include "agent/node/state/stall.h"

namespace cpuwarden {

// Keeps one CPU's last readings, to say who stalled its owner lately.
class StallWindow {
 public:
  void add(const StallReading& reading, Instant now);
  // Takes over what an earlier agent recorded of this CPU and owner.
  void restore(int cpu, const std::string& pod_uid, const std::vector<PodStalls>& totals,
               const std::vector<Stall>& stalls, Now now);
  [[nodiscard]] RecentStalls recent() const;

 private:
  struct Part {
    Instant end;
    Duration span{};
    std::vector<CulpritTime> culprits;
  };

  struct Seen {
    Instant at;
    Stall stall;
  };

  void offer(const Stall& stall, Instant at);
  void expire(Instant now);

  std::string pod_uid_;
  std::deque<Part> parts_;
  std::vector<Seen> longest_;  // of one culprit, each is later and shorter than the one before
  std::optional<CulpritTime> unbooked_;
};

}  // namespace cpuwarden
