#include "agent/node/derive/claims.h"

#include <array>

#include "agent/findings/finding.h"
#include "agent/node/derive/kubelet_claims.h"

namespace cpuwarden {
namespace {

// The first of these that pins CPUs and has a shared pool decides what the shared pool is.
constexpr auto kClaimLedgers = std::to_array<ClaimLedger>({
    {kKubeletCpuLedger, Source::kKubeletCpu, kubelet_claims},
});

// Returns the ledger's shared pool, if it has one, and all of its exclusive CPUs.
std::pair<std::optional<CpuSet>, CpuSet> add_claims(const LedgerClaims& own,
                                                    std::string_view ledger, CpuClaims& merged) {
  std::optional<CpuSet> shared;
  CpuSet exclusive;
  for (const CpuClaim& claim : own.claims) {
    if (!claim.is_exclusive) {
      shared = shared.value_or(CpuSet{}) | claim.cpus;
      continue;
    }
    PodClaims& pod =
        merged.pods.try_emplace(claim.pod_uid, PodClaims{{}, ledger, own.age}).first->second;
    (claim.container.empty() ? pod.pod_level : pod.containers[claim.container]) |= claim.cpus;
    exclusive |= claim.cpus;
  }
  return {shared, exclusive};
}

}  // namespace

std::span<const ClaimLedger> claim_ledgers() { return kClaimLedgers; }

CpuClaims merge_claims(const Snapshot& snapshot, std::span<const ClaimLedger> ledgers) {
  CpuClaims merged{.shared_ledger = ledgers.front().name};
  std::optional<CpuSet> shared;
  CpuSet taken_from_shared;
  bool has_error = false;
  for (const ClaimLedger& ledger : ledgers) {
    const LedgerClaims own = ledger.claims(snapshot);
    const auto [own_shared, own_exclusive] = add_claims(own, ledger.name, merged);
    if (own.pins && own_shared && !shared) {
      shared = own_shared;
      merged.shared_ledger = ledger.name;
    } else {
      taken_from_shared |= own_exclusive;
    }
    const bool failed = snapshot.sources.failed(ledger.source);
    has_error = has_error || failed;
    merged.pins = merged.pins || own.pins;
    merged.is_current = merged.is_current || snapshot.sources.ok(ledger.source);
    merged.is_unknown = merged.is_unknown || (failed && !own.has_been_read);
    merged.allows_writes = merged.allows_writes && own.allows_writes;
  }
  // The keeper of the shared pool does not know of the CPUs that the other ledgers hand out.
  merged.shared = shared.value_or(snapshot.topology.online) - taken_from_shared;
  merged.is_current = merged.is_current && !has_error;
  return merged;
}

}  // namespace cpuwarden
