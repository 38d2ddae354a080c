#pragma once

#include "agent/node/derive/claims.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

LedgerClaims kubelet_claims(const Snapshot& snapshot);
// The CPUs that the running kubelet keeps for the system.
Known<CpuSet> kubelet_reserved_cpus(const Snapshot& snapshot);

}  // namespace cpuwarden
