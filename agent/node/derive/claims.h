// What a ledger that hands out CPUs gives, and the merge of all ledgers' claims.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/findings/make_remedy.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct CpuClaim {
  std::string pod_uid;    // empty for the shared pool, whose claim is not exclusive
  std::string container;  // empty for a claim of the whole pod
  CpuSet cpus;            // in a claim that is not exclusive, empty stands for the shared pool
  bool is_exclusive = true;
  Leeway leeway = Leeway::kNone;
  bool lends_to_batch = false;
  bool has_no_pod = false;  // then `pod_uid` is the id that the ledger has for it
};

// What one ledger says.
struct LedgerClaims {
  std::vector<CpuClaim> claims;
  std::set<std::string> batch_pods;
  std::map<std::string, KeeperPractice> practices;  // by UID
  std::string_view quota_keeper;
  bool sets_weights = false;
  double quota_divisor = 1;
  bool has_been_read = false;
  bool pins = false;                     // the ledger's keeper sets cpusets
  Leeway shared_leeway = Leeway::kNone;  // of the containers that it has no claim for
  bool has_pools = false;
  CpuSet unenforced;
  bool may_lag = false;
  bool allows_writes = true;
  Duration age{};  // since the ledger was last written
};

// How findings speak of a ledger.
struct LedgerWording {
  std::string_view keeper;  // "the kubelet"
  std::string_view record;  // "the kubelet's checkpoint"
  // Unset for the kubelet, whose remedies depend on the node.
  RemedyName for_a_leak;
  RemedyName for_a_conflict;
  RemedyName for_a_drift;
};

struct ClaimLedger {
  std::string_view name;
  Source source{};
  LedgerClaims (*claims)(const Snapshot& snapshot) = nullptr;
  LedgerWording wording;
  bool needs_kubelet = true;     // the ledger's findings may come of a stopped kubelet
  bool confines_to_pin = false;  // a pod that it confines to CPUs of its own is meant to be pinned
};

std::span<const ClaimLedger> claim_ledgers();
// Null if that ledger hands out no CPUs.
const ClaimLedger* claim_ledger_named(std::string_view ledger);
const LedgerWording& wording_of(std::string_view ledger);
CpuClaims merge_claims(const Snapshot& snapshot,
                       std::span<const ClaimLedger> ledgers = claim_ledgers());

}  // namespace cpuwarden
