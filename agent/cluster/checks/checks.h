// As checks.h, for what can be judged only across the whole cluster.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/cluster/state/cluster_snapshot.h"
#include "agent/findings/finding_collector.h"

namespace cpuwarden {

inline constexpr Duration kLongestIdleReservation = 15min;

// Each is given the ledger of its line in the list.
std::vector<Finding> check_quota_leaked(const ClusterSnapshot& cluster, std::string_view ledger);
std::vector<Finding> check_quota_undercounted(const ClusterSnapshot& cluster,
                                              std::string_view ledger);
std::vector<Finding> check_quota_runtime_stale(const ClusterSnapshot& cluster,
                                               std::string_view ledger);
std::vector<Finding> check_quota_overused(const ClusterSnapshot& cluster, std::string_view ledger);
std::vector<Finding> check_quota_tree_broken(const ClusterSnapshot& cluster,
                                             std::string_view ledger);
std::vector<Finding> check_quota_held_idle(const ClusterSnapshot& cluster, std::string_view ledger);
std::vector<Finding> check_pool_address_leaked(const ClusterSnapshot& cluster,
                                               std::string_view ledger);
std::vector<Finding> check_hpa_runaway(const ClusterSnapshot& cluster, std::string_view ledger);

inline Finding about(const QuotaLine& line, Quantity expected, Quantity actual) {
  return {.subject = fmt::format("{} {} {}{}{}", line.quota.type.group, line.quota.str(),
                                 line.resource, line.flavor.empty() ? "" : " ", line.flavor),
          .ns = line.quota.ns,
          .object = line.quota.str(),
          .resource = line.resource,
          .expected = line.format(expected),
          .actual = line.format(actual)};
}

// Runs every check whose sources are there, and says why each of the others was skipped.
std::vector<CheckResult> run_checks(const ClusterSnapshot& cluster,
                                    const std::set<Kind>& disabled = {},
                                    const DetailPolicy& detail = {});

}  // namespace cpuwarden
