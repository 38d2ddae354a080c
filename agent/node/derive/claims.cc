#include "agent/node/derive/claims.h"

#include <algorithm>
#include <array>

#include "agent/node/derive/ledgers/ledger_table.h"
#include "agent/node/derive/ledgers/pool_cpusets.h"

namespace cpuwarden {
namespace {

bool pin_one_container(const PodClaims& first, const PodClaims& second) {
  return !first.pod_level.empty() || !second.pod_level.empty() ||
         std::ranges::any_of(second.containers, [&](const auto& entry) {
           return first.containers.contains(entry.first);
         });
}

// Returns the CPUs that this makes exclusive.
CpuSet add_pod_claims(const std::string& uid, const PodClaims& held, CpuClaims& merged) {
  const auto [known, is_new] = merged.pods.try_emplace(uid, held);
  if (!is_new && pin_one_container(known->second, held)) {
    merged.rivals.try_emplace(uid, held);
    return {};
  }
  known->second.containers.insert(held.containers.begin(), held.containers.end());
  return held.all();
}

// Returns the ledger's shared pool, if it has one, and all of its exclusive CPUs.
std::pair<std::optional<CpuSet>, CpuSet> add_claims(const LedgerClaims& own,
                                                    std::string_view ledger, CpuClaims& merged) {
  std::optional<CpuSet> shared;
  std::map<std::string, PodClaims> pods;
  for (const CpuClaim& claim : own.claims) {
    if (claim.pod_uid.empty() && !claim.is_exclusive) {
      shared = shared.value_or(CpuSet{}) | claim.cpus;
      continue;
    }
    if (!claim.is_exclusive || claim.leeway != Leeway::kNone) {
      merged.confinements.try_emplace(
          {claim.pod_uid, claim.container},
          Confinement{ledger, claim.is_exclusive ? CpuSet{} : claim.cpus, claim.leeway});
    }
    if (claim.is_exclusive) {
      const PodClaims none{{}, ledger, own.age, claim.lends_to_batch, claim.has_no_pod};
      PodClaims& pod = pods.try_emplace(claim.pod_uid, none).first->second;
      (claim.container.empty() ? pod.pod_level : pod.containers[claim.container]) |= claim.cpus;
    }
  }
  CpuSet exclusive;
  for (const auto& [uid, held] : pods) {
    exclusive |= add_pod_claims(uid, held, merged);
  }
  merged.batch_pods.insert(own.batch_pods.begin(), own.batch_pods.end());
  merged.practices.insert(own.practices.begin(), own.practices.end());
  merged.quota_keeper = own.quota_keeper.empty() ? merged.quota_keeper : own.quota_keeper;
  merged.has_weight_keeper = merged.has_weight_keeper || own.sets_weights;
  merged.quota_divisor = std::max(merged.quota_divisor, own.quota_divisor);
  return {shared, exclusive};
}

}  // namespace

std::span<const ClaimLedger> claim_ledgers() {
  static const auto kLedgers =
      std::apply([](auto... row) { return std::array{row()...}; }, kClaimLedgerRows);
  return kLedgers;
}

const ClaimLedger* claim_ledger_named(std::string_view ledger) {
  const auto found = std::ranges::find(claim_ledgers(), ledger, &ClaimLedger::name);
  return found == claim_ledgers().end() ? nullptr : &*found;
}

const LedgerWording& wording_of(std::string_view ledger) {
  return claim_ledger_named(ledger)->wording;
}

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
    } else {
      taken_from_shared |= own_exclusive;
    }
    if (own.pins) {
      merged.shared_ledger = std::exchange(merged.pins, true) ? merged.shared_ledger : ledger.name;
      merged.shared_leeway = std::max(merged.shared_leeway, own.shared_leeway);
    }
    const bool is_ok = snapshot.sources.ok(ledger.source);
    const bool failed = snapshot.sources.failed(ledger.source);
    has_error = has_error || failed;
    merged.lagging_keeper = own.may_lag ? ledger.wording.keeper : merged.lagging_keeper;
    merged.has_pools = merged.has_pools || own.has_pools;
    merged.unenforced |= own.unenforced;
    merged.is_current = merged.is_current || is_ok;
    merged.is_unknown = merged.is_unknown || (failed && !own.has_been_read);
    merged.allows_writes = merged.allows_writes && own.allows_writes;
  }
  // The keeper of the shared pool does not know of the CPUs that the other ledgers hand out.
  merged.shared = shared.value_or(snapshot.topology.online) - taken_from_shared;
  merged.is_current = merged.is_current && !has_error;
  merged.pool_cpusets = find_pool_cpusets(snapshot, merged);
  return merged;
}

}  // namespace cpuwarden
