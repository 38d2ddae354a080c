#pragma once

#include "agent/node/derive/claims.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

ClaimLedger kubelet_ledger();
// The CPUs that the running kubelet keeps for the system.
Known<CpuSet> kubelet_reserved_cpus(const Snapshot& snapshot);

}  // namespace cpuwarden
