#include <algorithm>

#include "agent/findings/finding.h"
#include "agent/node/derive/ledgers/balloons.h"
#include "agent/node/derive/ledgers/ledger_table.h"

namespace cpuwarden {
namespace {

// A tenant can add the annotation at any time, and the policy heeds it only at a container's start.
bool is_preserved(const NriContainer& container, const PodState& state) {
  const Pod* pod = find_in(state.objects.pods, container.pod_uid);
  const bool asks_now =
      pod != nullptr && is_nri_switch_on(pod->annotations, kNriPreserveAnnotation, container.name);
  return container.exclusive.empty() &&
         (container.is_preserved || (asks_now && container.cpuset.empty()));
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

LedgerClaims nri_claims(const Snapshot& snapshot) {
  const NriLedger& ledger = snapshot.nri_ledger;
  // With pinCPU off, a policy hands out CPUs in its books and sets no cpuset.
  const bool pins = std::ranges::any_of(
      ledger.containers, [](const auto& entry) { return !entry.second.cpuset.empty(); });
  LedgerClaims result{.sets_weights = !ledger.policy.empty(),
                      .has_been_read = !ledger.policy.empty(),
                      .pins = pins,
                      .shared_leeway = Leeway::kOffExclusive,
                      .has_pools = pins,
                      .may_lag = pins && ledger.policy == kBalloonsPolicy,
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
    std::ranges::move(balloon_claims(snapshot), std::back_inserter(result.claims));
  }
  return result;
}

}  // namespace

ClaimLedger nri_cpu_ledger() {
  return {name_of(Source::kNri),
          Source::kNri,
          nri_claims,
          {.keeper = "the NRI policy",
           .record = "the NRI policy's cache",
           .for_a_leak = "restart-nri-policy",
           .for_a_conflict = "restart-nri-policy",
           .for_a_drift = "restart-nri-policy"},
          /*needs_kubelet=*/false};
}

}  // namespace cpuwarden
