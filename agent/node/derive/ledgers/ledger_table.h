// The table of the ledgers that hand out CPUs. Each row has a file of its own.
#pragma once

#include <array>

#include "agent/node/derive/claims.h"
#include "agent/node/derive/ledgers/kubelet_claims.h"

namespace cpuwarden {

ClaimLedger dra_cpu_ledger();
ClaimLedger nri_cpu_ledger();
ClaimLedger koordinator_cpu_ledger();

// If two ledgers pin one container, the earlier is its owner and the later its rival.
inline constexpr std::array kClaimLedgerRows = {kubelet_ledger, dra_cpu_ledger, nri_cpu_ledger,
                                                koordinator_cpu_ledger};

}  // namespace cpuwarden
