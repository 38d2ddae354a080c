#include "agent/correct/power_workloads.h"

#include <algorithm>

#include "agent/correct/correct_options.h"
#include "agent/correct/workload_repair.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/power.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {
namespace {

std::vector<Change> removal_candidates(const Snapshot& snapshot) {
  std::vector<Change> changes;
  for (const PowerWorkload& workload : snapshot.objects.workloads) {
    if (snapshot.objects_are_live && !workload.cpus_pointer.empty() &&
        snapshot.ownership.reserved.is_known()) {
      changes.push_back({.target = subject_of(workload),
                         .cpus = unowned_cpus(snapshot, workload),
                         .from = workload.ref.str()});
    }
  }
  return changes;
}

std::vector<Change> plan_removals(const Snapshot& snapshot, const Findings& lasting) {
  const Sources& sources = snapshot.sources;
  if (!sources.ok(Source::kPods) || !sources.ok(Source::kPower) || !sources.ok(Source::kCgroups) ||
      !snapshot.claims.is_current) {
    return {};
  }
  std::vector<Change> changes = removal_candidates(snapshot);
  for (Change& change : changes) {
    const auto leak = std::ranges::find(lasting, change.target, &Finding::subject);
    change.cpus &= leak != lasting.end() && leak->counts() ? leak->cpus : CpuSet{};
  }
  std::erase_if(changes, [](const Change& change) { return change.cpus.empty(); });
  return changes;
}

ApiRepair::Task make_removal_task(const Change& change, const Snapshot& snapshot,
                                  const SourceOptions& options) {
  WorkloadRepair repair{
      .workload = std::ranges::find(snapshot.objects.workloads, change.target, subject_of)->ref,
      .cpus = change.cpus,
      .node = snapshot.host.name,
      .boot_id = snapshot.host.boot_id,
      .sources = snapshot.sources};
  for (const auto& [uid, held] : snapshot.claims.pods) {
    if (liveness_of(snapshot, uid) == Liveness::kDead) {
      repair.dead_pods.insert(uid);
    }
  }
  return [repair, &options](Api& api) {
    return repair_workload(repair, api, [&] { return read_claims(options); });
  };
}

std::string describe_removal(const Change& change) {
  return fmt::format("drop {} from {}", change.cpus.phrase(), change.from);
}

}  // namespace

Corrector power_workload_corrector() {
  using enum Outcome;
  return {.name = kWorkloadAction,
          .event_action = "RepairPowerWorkload",
          .kind = Kind::kCoreLeaked,
          .ledger = kPowerLedger,
          .outcomes = {kApplied, kDryRun, kReadOnly, kFailed, kNotNeeded},
          .check = [](const Snapshot& snapshot) { return check_power_core_leaked(snapshot); },
          .plan = plan_removals,
          .describe = describe_removal,
          .api_repair = ApiRepair{
              make_removal_task, removal_candidates,
              "power workloads are repaired only through the API server; pass --kubeconfig"}};
}

}  // namespace cpuwarden
