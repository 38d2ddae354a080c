#include "agent/base/text.h"
#include "agent/cluster/checks/checks.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostPodsNamed = 10;

std::string advice_for(std::vector<std::string> pods) {
  if (pods.empty()) {
    return "It has no preemptible pod of its own; see the findings on the quotas below it.";
  }
  if (const std::size_t all = pods.size(); all > kMostPodsNamed) {
    pods.resize(kMostPodsNamed);
    pods.push_back(fmt::format("and {} more", all - kMostPodsNamed));
  }
  return fmt::format(
      "Evict, in this order: {}. Koordinator does so itself only with monitorAllQuotas, and by the "
      "runtime that it has stored.",
      join(pods, ", "));
}

}  // namespace

std::vector<Finding> check_quota_overused(const ClusterSnapshot& cluster,
                                          std::string_view /*ledger*/) {
  std::vector<Finding> findings;
  for (const QuotaLine& line : cluster.lines) {
    if (line.is_overused()) {
      Finding& finding =
          findings.emplace_back(about(line, line.most_usable.value_or(Quantity{}), line.used));
      const auto [actual, expected] =
          line.compare(line.used, line.most_usable.value_or(Quantity{}));
      finding.message = fmt::format("{} uses {} of {}, and is entitled to {}", finding.object,
                                    actual, line.resource, expected);
      finding.advice = advice_for(cluster.tree.evictions(line.quota.name));
    }
  }
  return findings;
}

}  // namespace cpuwarden
