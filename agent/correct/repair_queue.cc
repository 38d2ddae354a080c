#include "agent/correct/repair_queue.h"

#include <algorithm>

namespace cpuwarden {

void RepairQueue::start(const std::vector<Change>& changes, const Snapshot& snapshot) {
  for (const Change& change : changes) {
    Progress& progress = by_target_[change.target];
    const auto& last = progress.last;
    if (progress.running.valid() || (last && snapshot.now.monotonic - progress.finished_at <
                                                 (last->failed() ? kPauseAfterFailure : kPause))) {
      continue;
    }
    const auto result = std::make_shared<std::promise<Attempt>>();
    progress.change = change;
    progress.running = result->get_future();
    if (api_ == nullptr) {
      result->set_value({Outcome::kDryRun});
    } else {
      api_->submit([result, task = repair_.make_task(change, snapshot, options_)](
                       Api& api) { result->set_value(task(api)); },
                   true);
    }
  }
}

std::vector<Correction> RepairQueue::collect(Instant now) {
  std::vector<Correction> finished;
  for (auto& [target, progress] : by_target_) {
    if (!progress.running.valid() || progress.running.wait_for(0s) != std::future_status::ready) {
      continue;
    }
    const Correction result =
        to_corrections(corrector_, {{progress.change, progress.running.get()}}, options_.paths)
            .front();
    const bool applied = result.outcome == Outcome::kApplied;
    for (const int cpu : applied ? result.cpus : CpuSet{}) {
      repaired_at_[cpu] = now;
    }
    if (applied || progress.last != result) {
      finished.push_back(result);
    }
    progress.last = result;
    progress.finished_at = now;
  }
  return finished;
}

CpuSet RepairQueue::awaited(const Snapshot& snapshot) const {
  CpuSet cpus;
  for (const Change& change : repair_.candidates(snapshot)) {
    const Progress* progress = find_in(by_target_, change.target);
    if (progress == nullptr || !progress->last || !progress->last->failed()) {
      cpus |= change.cpus;
    }
  }
  for (const auto& [cpu, at] : repaired_at_) {
    if (snapshot.now.monotonic - at < snapshot.effective_grace) {
      cpus.add(cpu);
    }
  }
  return cpus;
}

bool RepairQueue::is_busy() const {
  return std::ranges::any_of(by_target_,
                             [](const auto& entry) { return entry.second.running.valid(); });
}

}  // namespace cpuwarden
