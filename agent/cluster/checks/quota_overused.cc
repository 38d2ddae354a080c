#include "agent/base/text.h"
#include "agent/cluster/checks/checks.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostPodsNamed = 10;

Remedy evict(std::vector<std::string> pods) {
  if (pods.empty()) {
    return remedy("see-child-quotas");
  }
  if (const std::size_t all = pods.size(); all > kMostPodsNamed) {
    pods.resize(kMostPodsNamed);
    pods.push_back(fmt::format("and {} more", all - kMostPodsNamed));
  }
  return remedy("evict-pods", {{"pods", pods}});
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
      finding.remedy = evict(cluster.tree.evictions(line.quota.name));
    }
  }
  return findings;
}

}  // namespace cpuwarden
