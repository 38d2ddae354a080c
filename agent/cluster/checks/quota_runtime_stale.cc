#include "agent/cluster/checks/checks.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {

std::vector<Finding> check_quota_runtime_stale(const ClusterSnapshot& cluster,
                                               std::string_view /*ledger*/) {
  std::vector<Finding> findings;
  for (const QuotaLine& line : cluster.lines) {
    const Quantity published = line.published_runtime.value_or(Quantity{});
    const Quantity rightful = line.runtime.value_or(published);
    if (published == rightful) {
      continue;
    }
    // A runtime that is too high shields pods from eviction; a low one keeps them waiting or evicts
    // them.
    const bool affects_pods =
        published > rightful ? line.is_overused() : line.has_waiting_pods || line.used > published;
    Finding& finding = findings.emplace_back(about(line, rightful, published));
    finding.severity = affects_pods ? Severity::kWarning : Severity::kInfo;
    const auto [actual, expected] = line.compare(published, rightful);
    finding.message = fmt::format("{} has a runtime of {} of {}, and the tree now gives it {}",
                                  finding.object, actual, line.resource, expected);
    finding.remedy = remedy("refresh-runtime");
  }
  return findings;
}

}  // namespace cpuwarden
