#include "agent/model/snapshot.h"

#include <algorithm>

#include "agent/model/lookup.h"

namespace cpuwarden {

void derive(Snapshot& snapshot) {
  remember_pods(snapshot);
  snapshot.ownership = derive_ownership(snapshot);
  snapshot.wanted_epp = derive_wanted_epp(snapshot);
  remember_reversals(snapshot);
}

Duration kubelet_grace(const Snapshot& snapshot) {
  if (!snapshot.settings.waits()) {
    return Duration::zero();
  }
  return std::max(snapshot.settings.grace,
                  3 * snapshot.kubelet_config.reconcile_period.value_or(kDefaultReconcilePeriod));
}

bool is_read_in_full(const Snapshot& snapshot, const std::string& uid) {
  return snapshot.depth == Depth::kFull || snapshot.cpu_ledger.pods.contains(uid);
}

const Pod* pod_spec(const Snapshot& snapshot, const std::string& uid) {
  return snapshot.sources.ok(Source::kPods) ? find_in(snapshot.objects.pods, uid) : nullptr;
}

}  // namespace cpuwarden
