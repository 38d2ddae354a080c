#include "agent/cluster/checks/checks.h"

namespace cpuwarden {
namespace {

std::vector<Finding> miscounted(const ClusterSnapshot& cluster, std::string_view ledger,
                                bool above) {
  std::vector<Finding> findings;
  for (const QuotaLine& line : cluster.lines) {
    if (line.ledger != ledger || line.published_used == line.used ||
        (line.published_used > line.used) != above) {
      continue;
    }
    Finding& finding = findings.emplace_back(about(line, line.used, line.published_used));
    // Both sides move with every pod. Only an error that stays the same is lost for good.
    finding.steady = (line.published_used - line.used).decimal();
    finding.message = fmt::format("{} shows {} of {} in use, and its pods add up to {}",
                                  finding.object, finding.actual, line.resource, finding.expected);
    finding.advice = fmt::format(
        "{} Check that {} runs and can list pods; restarting it recounts.",
        above ? "Pods may be refused room that is free." : "Pods may be let in past the quota.",
        ledger == kResourceQuotaLedger ? "kube-controller-manager"
                                       : "the quota's scheduler or controller");
  }
  return findings;
}

}  // namespace

std::vector<Finding> check_quota_leaked(const ClusterSnapshot& cluster, std::string_view ledger) {
  return miscounted(cluster, ledger, true);
}

std::vector<Finding> check_quota_undercounted(const ClusterSnapshot& cluster,
                                              std::string_view ledger) {
  return miscounted(cluster, ledger, false);
}

}  // namespace cpuwarden
