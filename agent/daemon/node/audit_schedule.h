#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// When the next audit is due, and how much it must read. Events only mark what has changed, so
// audits coalesce.
class AuditSchedule {
 public:
  static constexpr Duration kSweep = 15s;
  static constexpr Duration kFullSweep = 2min;
  static constexpr Duration kLeastGap = 1s;
  static constexpr Duration kAfterEvent = 100ms;  // events come in bursts
  // No event announces a new container's name or its first task.
  static constexpr Duration kFollowUp = 3s;

  void mark_pods_changed(Instant now) {
    next_ = std::min(next_, std::max(now + kAfterEvent, last_ + kLeastGap));
    has_changed_ = true;
  }

  // One audit after the pod has settled, since several at once would each catch the next pod in the
  // middle of its start.
  void mark_pending_pods_changed(Instant now) { next_ = std::min(next_, now + kFollowUp); }

  void mark_node_changed(Instant now) {
    mark_pods_changed(now);
    has_node_changed_ = true;
    is_full_routine_ = false;
    full_due_ = now;
  }

  void start(Instant now, Depth depth) {
    if (depth == Depth::kFull) {
      is_full_routine_ = !std::exchange(has_node_changed_, false);
      full_due_ = is_full_routine_ ? now + kFullSweep : now;
    }
    if (depth != Depth::kChanges) {
      sweep_due_ = now + kSweep;
    }
    last_ = now;
    next_ = std::exchange(has_changed_, false) ? std::min(now + kFollowUp, sweep_due_) : sweep_due_;
  }

  void finish(std::optional<Instant> finding_due) {
    finding_due_ = finding_due.value_or(Instant::max());
    next_ = std::min(next_, std::max(finding_due_, last_ + kLeastGap));
  }

  [[nodiscard]] Instant next() const { return next_; }
  // The audit in which a finding may open is full, so none opens on an old reading.
  [[nodiscard]] Depth depth_at(Instant now) const {
    if (now >= std::min(full_due_, finding_due_)) {
      return Depth::kFull;
    }
    return now + kLeastGap >= sweep_due_ ? Depth::kLight : Depth::kChanges;
  }
  // True if a full audit is due, and neither a change nor a finding calls for it.
  [[nodiscard]] bool is_routine_at(Instant now) const {
    return is_full_routine_ && now >= full_due_ && now < finding_due_;
  }

 private:
  Instant last_;
  Instant next_;
  Instant sweep_due_;
  Instant full_due_;
  Instant finding_due_ = Instant::max();
  bool has_changed_ = true;
  bool has_node_changed_ = true;
  bool is_full_routine_ = false;
};

}  // namespace cpuwarden
