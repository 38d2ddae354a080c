#include "agent/cluster/state/cluster_ledgers.h"

#include <algorithm>
#include <functional>

#include "agent/cluster/state/flat_quotas.h"
#include "agent/cluster/state/kueue.h"
#include "agent/cluster/state/volcano.h"

namespace cpuwarden {

const std::vector<ClusterLedger>& cluster_ledgers() {
  using enum Source;
  static const std::vector<ClusterLedger> kLedgers = {
      {.name = kElasticQuotaLedger,
       .needs = {kElasticQuotas, kPods},
       .recount =
           [](ClusterSnapshot& c) {
             c.tree = QuotaTree(c.objects, c.sources.ok(kNodes), c.settings.koordinator);
             c.tree.add_lines(c.lines);
             add_plugin_quota_lines(c.objects, c.lines);
           }},
      {.name = kResourceQuotaLedger,
       .needs = {kResourceQuotas, kPods},
       .may_use = {kResourceClaims},
       .recount =
           [](ClusterSnapshot& c) {
             add_resource_quota_lines(c.objects, c.now.wall, c.sources.ok(kResourceClaims),
                                      c.lines);
           },
       // A failed create stays charged until the controller's resync, every five minutes.
       .least_grace = 6min,
       .keeper = "kube-controller-manager"},
      {.name = kKueueLedger,
       .needs = {kKueue},
       .recount =
           [](ClusterSnapshot& c) {
             add_kueue_lines(c.objects, c.lines, c.books);
             if (c.sources.ok(kPods)) {
               hold_workloads_against_pods(c.objects, c.books);
             }
           },
       .keeper = "kueue-controller-manager",
       .holders = "Workloads",
       .counts = "reserved",
       .has_queues = true},
      {.name = kVolcanoLedger,
       .needs = {kVolcano, kPods},
       .recount = [](ClusterSnapshot& c) { audit_volcano(c.objects, c.lines, c.books); },
       .keeper = "volcano-scheduler",
       .has_queues = true},
  };
  return kLedgers;
}

const ClusterLedger& cluster_ledger_named(std::string_view name) {
  return *std::ranges::find(cluster_ledgers(), name, &ClusterLedger::name);
}

void derive(ClusterSnapshot& cluster) {
  cluster.lines.clear();
  cluster.tree = {};
  cluster.books = {};
  for (const ClusterLedger& ledger : cluster_ledgers()) {
    if (std::ranges::all_of(ledger.needs, std::bind_front(&Sources::ok, &cluster.sources))) {
      ledger.recount(cluster);
    }
  }
}

}  // namespace cpuwarden
