#include "agent/node/derive/derive.h"

#include <algorithm>
#include <utility>

#include "agent/node/derive/audit_scope.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/history.h"
#include "agent/node/derive/ownership.h"
#include "agent/node/derive/wanted_epp.h"

namespace cpuwarden {
namespace {

Duration effective_grace(const Snapshot& snapshot) {
  if (!snapshot.settings.waits()) {
    return Duration::zero();
  }
  return std::max(snapshot.settings.grace,
                  3 * snapshot.kubelet_config.reconcile_period.value_or(kDefaultReconcilePeriod));
}

}  // namespace

void derive(Snapshot& snapshot) {
  snapshot.effective_grace = effective_grace(snapshot);
  snapshot.claims = merge_claims(snapshot);
  record_pods(snapshot);
  snapshot.ownership = derive_ownership(snapshot);
  derive_epp(snapshot);
}

void derive_changes(const std::set<std::string>& changed_pods, Snapshot& snapshot) {
  if (!is_history_complete(snapshot)) {
    derive(snapshot);
    return;
  }
  snapshot.effective_grace = effective_grace(snapshot);
  const CpuClaims before = std::exchange(snapshot.claims, merge_claims(snapshot));
  std::set<std::string> pods = pods_bearing_on_ownership(snapshot);
  pods.insert(changed_pods.begin(), changed_pods.end());
  pods.insert(snapshot.history.listed.begin(), snapshot.history.listed.end());
  record_some_pods(pods, snapshot);
  // A pod that has not changed may be alone in what was a pool, and then it counts as pinned.
  const bool has_same_pools =
      std::ranges::is_permutation(before.pool_cpusets, snapshot.claims.pool_cpusets);
  snapshot.ownership = derive_ownership(snapshot, has_same_pools ? &pods : nullptr);
  derive_epp(snapshot);
}

void derive_epp(Snapshot& snapshot) {
  snapshot.wanted_epp = derive_wanted_epp(snapshot);
  record_reversals(snapshot);
}

}  // namespace cpuwarden
