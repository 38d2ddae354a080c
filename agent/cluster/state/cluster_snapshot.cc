#include "agent/cluster/state/cluster_snapshot.h"

#include "agent/cluster/state/flat_quotas.h"
#include "agent/cluster/state/kueue.h"
#include "agent/cluster/state/volcano.h"

namespace cpuwarden {

void derive(ClusterSnapshot& cluster) {
  const Sources& sources = cluster.sources;
  cluster.lines.clear();
  cluster.tree = {};
  cluster.books = {};
  if (sources.ok(Source::kPods) && sources.ok(Source::kElasticQuotas)) {
    cluster.tree =
        QuotaTree(cluster.objects, sources.ok(Source::kNodes), cluster.settings.koordinator);
    cluster.tree.add_lines(cluster.lines);
    add_plugin_quota_lines(cluster.objects, cluster.lines);
  }
  if (sources.ok(Source::kPods) && sources.ok(Source::kResourceQuotas)) {
    add_resource_quota_lines(cluster.objects, cluster.now.wall, sources.ok(Source::kResourceClaims),
                             cluster.lines);
  }
  if (sources.ok(Source::kKueue)) {
    add_kueue_lines(cluster.objects, cluster.lines, cluster.books);
  }
  if (sources.ok(Source::kPods) && sources.ok(Source::kKueue)) {
    hold_workloads_against_pods(cluster.objects, cluster.books);
  }
  if (sources.ok(Source::kPods) && sources.ok(Source::kVolcano)) {
    audit_volcano(cluster.objects, cluster.lines, cluster.books);
  }
}

}  // namespace cpuwarden
