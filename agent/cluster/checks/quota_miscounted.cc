#include <algorithm>

#include "agent/cluster/checks/checks.h"
#include "agent/cluster/state/cluster_ledgers.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {
namespace {

// `state` is what the published figure counts: "in use".
void add_miscounts(const std::vector<QuotaLine>& lines, std::string_view ledger, bool above,
                   std::string_view state, std::vector<Finding>& findings) {
  for (const QuotaLine& line : lines) {
    const bool is_wrong = above ? line.published_used > line.used + line.may_be_more
                                : line.published_used < line.used - line.may_be_less;
    if (line.ledger != ledger || !is_wrong) {
      continue;
    }
    Finding& finding = findings.emplace_back(about(line, line.used, line.published_used));
    // Both sides move with every pod. Only an error that stays the same is lost for good.
    finding.steady = (line.published_used - line.used).decimal();
    const auto [actual, expected] = line.compare(line.published_used, line.used);
    finding.message =
        fmt::format("{} shows {} of {}{} {}, and its {} add up to {}", finding.object, actual,
                    line.resource, line.flavor.empty() ? "" : " of flavor " + line.flavor, state,
                    cluster_ledger_named(ledger).holders, expected);
    finding.remedy = because(
        above ? "Pods may be refused room that is free." : "Pods may be let in past the quota.",
        remedy("recount-quota", {{"keeper", cluster_ledger_named(ledger).keeper}}));
  }
}

std::vector<Finding> miscounted(const ClusterSnapshot& cluster, std::string_view ledger,
                                bool above) {
  std::vector<Finding> findings;
  add_miscounts(cluster.lines, ledger, above, cluster_ledger_named(ledger).counts, findings);
  add_miscounts(cluster.books.admitted, ledger, above, "admitted", findings);
  return findings;
}

Finding describe_uncharged_pods(const UnchargedPods& pods) {
  const std::string workload = pods.workload.str();
  return {.subject = workload,
          .ns = pods.workload.ns,
          .object = workload,
          .resource = "pods",
          .expected = std::to_string(pods.running_pods),
          .actual = std::to_string(pods.charged_pods),
          .message =
              fmt::format("{} runs {} pods, and is charged for {}{}", workload, pods.running_pods,
                          pods.charged_pods,
                          pods.has_reclaimed ? "; it has given back the quota of the others" : ""),
          .remedy = because(pods.has_reclaimed ? "Its status.reclaimablePods is out of date."
                                               : "Its job has grown without being admitted again.",
                            remedy("readmit-job")),
          .steady = "uncharged"};
}

}  // namespace

std::vector<Finding> check_quota_leaked(const ClusterSnapshot& cluster, std::string_view ledger) {
  return miscounted(cluster, ledger, true);
}

std::vector<Finding> check_quota_undercounted(const ClusterSnapshot& cluster,
                                              std::string_view ledger) {
  std::vector<Finding> findings = miscounted(cluster, ledger, false);
  for (const UnchargedPods& pods : cluster.books.uncharged) {
    if (pods.ledger == ledger) {
      findings.push_back(describe_uncharged_pods(pods));
    }
  }
  return findings;
}

}  // namespace cpuwarden
