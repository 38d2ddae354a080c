#include <algorithm>

#include "agent/findings/finding.h"
#include "agent/node/derive/ledgers/neighbour_claims.h"

namespace cpuwarden {
namespace {

bool is_preserved(const NriContainer& container, const PodState& state) {
  const Pod* pod = find_in(state.objects.pods, container.pod_uid);
  return container.is_preserved ||
         (pod != nullptr &&
          is_nri_switch_on(pod->annotations, kNriPreserveAnnotation, container.name));
}

// The policy saves a grant before it updates the shared containers, so only grants are up to date.
void add_grant(const std::string& id, const NriContainer& container, LedgerClaims& result) {
  if (container.exclusive.empty()) {
    return;
  }
  Leeway leeway = container.has_shared_part ? Leeway::kAlsoShared : Leeway::kNone;
  if (container.hides_hyperthreads) {
    leeway = container.has_shared_part ? Leeway::kOffExclusive : Leeway::kNarrower;
  }
  result.claims.push_back({.pod_uid = container.pod_uid.empty() ? id : container.pod_uid,
                           .container = container.name,
                           .cpus = container.exclusive,
                           .leeway = leeway,
                           .has_no_pod = container.pod_uid.empty()});
}

bool has_cgroup(const std::string& id, const NriContainer& container, const PodState& state) {
  const PodCgroup* pod = find_in(state.cgroups, container.pod_uid);
  return pod != nullptr && pod->containers.contains(id);
}

// Balloons saves only each container's cpuset, and saves nothing when a container stops. So a
// stopped container holds nothing, and while one is listed the others may have been moved. While
// one is listed with no cpuset, it may be in any balloon.
void add_balloons(const Snapshot& snapshot, LedgerClaims& result) {
  CpuSet used;
  CpuSet shared = snapshot.kubelet_config.reserved_cpus.value_or({});
  bool lags = false;
  bool has_unplaced = false;
  for (const auto& [id, container] : snapshot.nri_ledger.containers) {
    if (!is_preserved(container, snapshot)) {
      shared |= used & container.cpuset;
      used |= container.cpuset;
      has_unplaced = has_unplaced || container.cpuset.empty();
      lags = lags || !has_cgroup(id, container, snapshot);
    }
  }
  if (lags || has_unplaced) {
    result.shared_leeway = Leeway::kAny;
  }
  const Leeway leeway = lags ? Leeway::kAny : Leeway::kNone;
  for (const auto& [id, container] : snapshot.nri_ledger.containers) {
    if (has_unplaced || is_preserved(container, snapshot) || !has_cgroup(id, container, snapshot)) {
      continue;
    }
    const bool is_exclusive = container.is_guaranteed && !container.cpuset.intersects(shared);
    result.claims.push_back(
        {container.pod_uid, container.name, container.cpuset, is_exclusive, leeway});
  }
}

LedgerClaims nri_claims(const Snapshot& snapshot) {
  const NriLedger& ledger = snapshot.nri_ledger;
  // With pinCPU off, a policy hands out CPUs in its books and sets no cpuset.
  const bool pins = std::ranges::any_of(
      ledger.containers, [](const auto& entry) { return !entry.second.cpuset.empty(); });
  LedgerClaims result{.has_been_read = !ledger.policy.empty(),
                      .pins = pins,
                      .shared_leeway = Leeway::kOffExclusive,
                      .age = ledger.age};
  if (!pins) {
    return result;
  }
  for (const auto& [id, container] : ledger.containers) {
    if (!is_preserved(container, snapshot)) {
      add_grant(id, container, result);
    } else if (!container.pod_uid.empty() && !snapshot.cpu_ledger.pins()) {
      result.claims.push_back({.pod_uid = container.pod_uid,
                               .container = container.name,
                               .is_exclusive = false,
                               .leeway = Leeway::kAny});
    }
  }
  if (ledger.policy == kBalloonsPolicy) {
    add_balloons(snapshot, result);
  }
  return result;
}

}  // namespace

ClaimLedger nri_cpu_ledger() {
  return {kNriLedger,
          Source::kNri,
          nri_claims,
          {.keeper = "the NRI policy",
           .record = "the NRI policy's cache",
           .leak_advice =
               "The policy missed the container's end. Restart its plugin on this node, which then "
               "asks the runtime afresh. If the plugin was uninstalled, delete its cache.",
           .conflict_advice = "The pod does not have them to itself. Restart the NRI policy's "
                              "plugin on this node, which places every container afresh.",
           .drift_advice = "Check that the NRI policy's plugin runs and is connected to the "
                           "runtime. Restarting it sets every cpuset again."}};
}

}  // namespace cpuwarden
