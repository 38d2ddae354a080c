#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// When the next audit is due, and how much it must read. Events only mark the node dirty, so audits
// coalesce.
class AuditSchedule {
 public:
  static constexpr Duration kSweep = 15s;
  static constexpr Duration kFullSweep = 2min;
  static constexpr Duration kLeastGap = 1s;
  static constexpr Duration kAfterEvent = 100ms;  // events come in bursts
  // No event announces a new container's name or its first task.
  static constexpr Duration kFollowUp = 3s;

  void mark_dirty(Instant now) {
    next_ = std::min(next_, std::max(now + kAfterEvent, last_ + kLeastGap));
    dirty_ = true;
    full_due_ = now;
  }

  void start(Instant now) {
    if (dirty_) {
      full_due_ = now;
    } else if (depth_at(now) == Depth::kFull) {
      full_due_ = now + kFullSweep;
    }
    last_ = now;
    next_ = now + (std::exchange(dirty_, false) ? kFollowUp : kSweep);
  }

  // While a finding waits out its grace every audit is full, so none opens on an old reading.
  void finish(std::optional<Instant> finding_due) {
    if (finding_due) {
      full_due_ = last_;
      next_ = std::min(next_, std::max(*finding_due, last_ + kLeastGap));
    }
  }

  [[nodiscard]] Instant next() const { return next_; }
  [[nodiscard]] Depth depth_at(Instant now) const {
    return now >= full_due_ ? Depth::kFull : Depth::kLight;
  }

 private:
  Instant last_;
  Instant next_;
  Instant full_due_;
  bool dirty_ = true;
};

}  // namespace cpuwarden
