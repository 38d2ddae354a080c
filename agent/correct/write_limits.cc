#include "agent/correct/write_limits.h"

#include <algorithm>

namespace cpuwarden {

std::size_t WriteLimits::room(Instant now) {
  std::erase_if(writes_, [&](Instant at) { return now - at >= 1min; });
  std::erase_if(targets_, [&](const auto& target) {
    return now - target.second.tried_at > EppHistory::kReversalWindow;
  });
  return std::min(kMostAtOnce, kMostInAMinute - std::min(kMostInAMinute, writes_.size()));
}

bool WriteLimits::is_backing_off(const Change& change, Instant now) const {
  const TargetHistory* past = find_in(targets_, change.target);
  return past != nullptr && past->refused == change.to && now < past->retry_at;
}

bool WriteLimits::is_undone_too_often(const Change& change, Instant now) {
  TargetHistory* past = find_in(targets_, change.target);
  if (past == nullptr || past->written.empty() || past->written == change.from) {
    return false;
  }
  past->written.clear();
  std::erase_if(past->reversals,
                [&](Instant at) { return now - at > EppHistory::kReversalWindow; });
  past->reversals.push_back(now);
  return past->reversals.size() >= EppHistory::kMostReversals;
}

bool WriteLimits::record(const Change& change, const Attempt& attempt, Instant now) {
  TargetHistory& past = targets_[change.target];
  past.tried_at = now;
  writes_.push_back(now);
  if (attempt.outcome == Outcome::kApplied) {
    past.written = change.to;
    past.refused.clear();
    past.cause.clear();
    return true;
  }
  const bool may_pass = attempt.outcome == Outcome::kBusy || attempt.outcome == Outcome::kNotNeeded;
  past.refused = change.to;
  past.retry_at = now + (may_pass ? kRetrySoon : kRetryRefused);
  const std::string cause = fmt::format("{} {}", name_of(attempt.outcome), attempt.cause);
  return std::exchange(past.cause, cause) != cause;
}

}  // namespace cpuwarden
