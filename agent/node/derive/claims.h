// The table of the ledgers that hand out CPUs, and the merge of their claims.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct CpuClaim {
  std::string pod_uid;    // empty for the shared pool
  std::string container;  // empty for a claim of the whole pod
  CpuSet cpus;
  bool is_exclusive = true;
};

// What one ledger says.
struct LedgerClaims {
  std::vector<CpuClaim> claims;
  bool has_been_read = false;
  bool pins = false;  // its keeper sets cpusets
  bool allows_writes = true;
  Duration age{};  // since it was last written
};

struct ClaimLedger {
  std::string_view name;
  Source source;
  LedgerClaims (*claims)(const Snapshot& snapshot);
};

std::span<const ClaimLedger> claim_ledgers();
CpuClaims merge_claims(const Snapshot& snapshot,
                       std::span<const ClaimLedger> ledgers = claim_ledgers());

}  // namespace cpuwarden
