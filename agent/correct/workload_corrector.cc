#include "agent/correct/workload_corrector.h"

#include <algorithm>

#include "agent/model/lookup.h"
#include "agent/model/power.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {

void WorkloadCorrector::start(const std::vector<WorkloadRepair>& repairs, Instant now) {
  for (const WorkloadRepair& repair : repairs) {
    Progress& progress = by_workload_[repair.workload.str()];
    const auto& last = progress.last;
    if (progress.running.valid() ||
        (last && now - progress.finished_at < (last->failed() ? kPauseAfterFailure : kPause))) {
      continue;
    }
    const auto result = std::make_shared<std::promise<Correction>>();
    progress.running = result->get_future();
    if (dry_run_) {
      result->set_value(describe(repair, Outcome::kDryRun));
    } else {
      api_.submit([result, repair, read_ledger = read_ledger_](
                      Api& api) { result->set_value(repair_workload(repair, api, read_ledger)); },
                  true);
    }
  }
}

std::vector<Correction> WorkloadCorrector::collect(Instant now) {
  std::vector<Correction> finished;
  for (auto& [name, progress] : by_workload_) {
    if (!progress.running.valid() || progress.running.wait_for(0s) != std::future_status::ready) {
      continue;
    }
    const Correction result = progress.running.get();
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

CpuSet WorkloadCorrector::awaited(const Snapshot& snapshot) const {
  CpuSet cpus;
  for (const PowerWorkload& workload : snapshot.objects.workloads) {
    const Progress* progress = find_in(by_workload_, workload.ref.str());
    const bool failed = progress != nullptr && progress->last && progress->last->failed();
    if (is_repairable(workload, snapshot) && !failed) {
      cpus |= unowned_cpus(snapshot, workload);
    }
  }
  for (const auto& [cpu, at] : repaired_at_) {
    if (snapshot.now.monotonic - at < kubelet_grace(snapshot)) {
      cpus.add(cpu);
    }
  }
  return cpus;
}

bool WorkloadCorrector::busy() const {
  return std::ranges::any_of(by_workload_,
                             [](const auto& entry) { return entry.second.running.valid(); });
}

}  // namespace cpuwarden
