#include "agent/base/text.h"
#include "agent/cluster/checks/checks.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {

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
                                               join(amounts, ", "), idle.queue, idle.why),
                        .remedy = remedy(idle.remedy),
                        .steady = rfc3339(idle.since)});
  }
  return findings;
}

}  // namespace cpuwarden
