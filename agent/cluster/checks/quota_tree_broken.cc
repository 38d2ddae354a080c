#include "agent/cluster/checks/checks.h"

namespace cpuwarden {

std::vector<Finding> check_quota_tree_broken(const ClusterSnapshot& cluster,
                                             std::string_view /*ledger*/) {
  std::vector<Finding> findings;
  for (const auto& [quota, reason] : cluster.tree.breaks()) {
    findings.push_back(
        {.subject = quota.str(),
         .ns = quota.ns,
         .object = quota.str(),
         .message = fmt::format("{} {}, so its runtime can't be computed", quota.str(), reason),
         .advice = "Give each quota a name of its own, and a "
                   "quota.scheduling.koordinator.sh/parent label that leads to the root."});
  }
  return findings;
}

}  // namespace cpuwarden
