// The rows of the table of ledgers beside the kubelet's. Each has a file of its own.
#pragma once

#include "agent/node/derive/claims.h"

namespace cpuwarden {

ClaimLedger dra_cpu_ledger();
ClaimLedger nri_cpu_ledger();
ClaimLedger koordinator_cpu_ledger();

}  // namespace cpuwarden
