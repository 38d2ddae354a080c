#include "agent/base/lookup.h"
#include "agent/cluster/checks/checks.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {

// Whereabouts hands an address back to a new pod of the same name, so a name in use is no leak.
std::vector<Finding> check_pool_address_leaked(const ClusterSnapshot& cluster,
                                               std::string_view /*ledger*/) {
  std::vector<Finding> findings;
  for (const auto& [key, pool] : cluster.objects.address_pools) {
    const std::string object = "IPPool/" + key;
    for (const auto& [address, holder] : pool.allocations) {
      const ClusterPod* pod = find_in(cluster.objects.pods, holder);
      if (pod != nullptr && pod->phase != PodPhase::kFinished) {
        continue;
      }
      const ObjectRef name = ref_to({}, holder);
      findings.push_back(
          {.subject = fmt::format("{} {} {}", object, address, holder),
           .ns = name.ns,
           .pod = name.name,
           .object = object,
           .actual = address,
           .message = fmt::format("Address {} of range {} is held for pod {}, which {}", address,
                                  pool.range, holder, pod != nullptr ? "has finished" : "is gone"),
           .remedy = remedy("reconcile-pool")});
    }
  }
  return findings;
}

}  // namespace cpuwarden
