#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "agent/base/time.h"

namespace cpuwarden {

// When the next audit is due. Events only ask for one, so audits coalesce.
class AuditSchedule {
 public:
  static constexpr Duration kSweep = 15s;
  static constexpr Duration kLeastGap = 1s;
  static constexpr Duration kAfterEvent = 100ms;  // events come in bursts
  // No event announces a new container's name or its first task.
  static constexpr Duration kFollowUp = 3s;

  // Asks for an audit at once, and for a follow-up.
  void request(Instant now) {
    next_ = std::min(next_, std::max(now + kAfterEvent, last_ + kLeastGap));
    needs_follow_up_ = true;
  }
  void request_follow_up(Instant now) { next_ = std::min(next_, now + kFollowUp); }

  void start(Instant now) {
    last_ = now;
    next_ = now + (std::exchange(needs_follow_up_, false) ? kFollowUp : kSweep);
  }
  void finish(std::optional<Instant> finding_due) {
    next_ = std::min(next_, std::max(finding_due.value_or(Instant::max()), last_ + kLeastGap));
  }

  [[nodiscard]] Instant next() const { return next_; }

 private:
  Instant last_;
  Instant next_;
  bool needs_follow_up_ = true;
};

}  // namespace cpuwarden
