#include "agent/node/derive/ledgers/pool_cpusets.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

// A pod may keep running on its CPUs after a ledger has let go of them.
bool may_have_been_pinned(const std::string& uid, const PodState& state, const CpuClaims& claims) {
  const PodLifetime* past = find_in(state.lifetimes.pods, uid);
  return claims.pods.contains(uid) || is_orphan(state, uid) ||
         (past != nullptr && past->ever_had_cpu_claim);
}

}  // namespace

std::vector<CpuSet> find_pool_cpusets(const PodState& state, const CpuClaims& claims) {
  std::vector<CpuSet> pools;
  if (!claims.has_pools) {
    return pools;
  }
  std::map<std::string, std::string_view> first_users;  // by CPU list
  for (const auto& [uid, pod] : state.cgroups) {
    for (const auto& [id, container] : pod.containers) {
      const CpuSet cpus = container.cpus.value_or(CpuSet{});
      if (cpus.empty() || std::ranges::count(pools, cpus) > 0 ||
          may_have_been_pinned(uid, state, claims)) {
        continue;
      }
      if (2 * cpus.size() > claims.shared.size() ||
          first_users.try_emplace(cpus.str(), uid).first->second != uid) {
        pools.push_back(cpus);
      }
    }
  }
  return pools;
}

}  // namespace cpuwarden
