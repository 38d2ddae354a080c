#include "agent/node/derive/derive.h"

#include <algorithm>
#include <utility>

#include "agent/node/derive/claims.h"
#include "agent/node/derive/lifetimes.h"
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

void derive_epp(Snapshot& snapshot) {
  snapshot.wanted_epp = derive_wanted_epp(snapshot);
  record_reversals(snapshot);
}

}  // namespace cpuwarden
