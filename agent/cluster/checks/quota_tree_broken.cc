#include "agent/cluster/checks/checks.h"
#include "agent/findings/make_remedy.h"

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
         .remedy = remedy("mend-quota-tree")});
  }
  return findings;
}

}  // namespace cpuwarden
