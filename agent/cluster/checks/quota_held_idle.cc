#include "agent/base/text.h"
#include "agent/cluster/checks/checks.h"

namespace cpuwarden {
namespace {

std::string why_idle(const IdleReservation& idle) {
  if (!idle.replaced_by.empty()) {
    return fmt::format("{} already covers all pods of its job", idle.replaced_by);
  }
  return idle.ledger == kVolcanoLedger ? "has no pod on any node" : "has no pods";
}

std::string_view advice_for_idle(const IdleReservation& idle) {
  if (idle.ledger == kVolcanoLedger) {
    return "Other jobs of the queue may wait for it. See the PodGroup's events for why no pod is "
           "created or bound, and delete it or its job.";
  }
  if (!idle.replaced_by.empty()) {
    return "Kueue should have finished it when the other was admitted, and other Workloads may "
           "wait "
           "for it. Restart kueue-controller-manager, and if it stays, suspend and resume the job.";
  }
  return idle.is_evicted ? "Its eviction never finished, and other Workloads may wait for it. "
                           "Delete the Workload; Kueue makes a new one if its job is still there."
                         : "Other Workloads may wait for it. See its job's events for why it has "
                           "no pods. If the job is gone, delete the Workload and its finalizer.";
}

}  // namespace

std::vector<Finding> check_quota_held_idle(const ClusterSnapshot& cluster,
                                           std::string_view ledger) {
  std::vector<Finding> findings;
  for (const IdleReservation& idle : cluster.books.idle) {
    // The grace measures the time without pods. With none, only the reservation's age is known.
    if (idle.ledger != ledger ||
        (!cluster.settings.waits() && cluster.now.wall - idle.since < kLongestIdleReservation)) {
      continue;
    }
    std::vector<std::string> amounts;
    for (const auto& [resource, amount] : idle.amounts) {
      amounts.push_back(fmt::format("{} of {}", format_amount(resource, amount), resource));
    }
    const std::string holder = idle.holder.str();
    findings.push_back({.subject = holder,
                        .ns = idle.holder.ns,
                        .object = holder,
                        .message = fmt::format("{} {}reserves {} in queue {}, and {}", holder,
                                               idle.is_evicted ? "was evicted, still " : "",
                                               join(amounts, ", "), idle.queue, why_idle(idle)),
                        .advice = std::string(advice_for_idle(idle)),
                        .steady = rfc3339(idle.since)});
  }
  return findings;
}

}  // namespace cpuwarden
