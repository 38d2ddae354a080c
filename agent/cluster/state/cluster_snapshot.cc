#include "agent/cluster/state/cluster_snapshot.h"

#include "agent/cluster/state/flat_quotas.h"

namespace cpuwarden {

void derive(ClusterSnapshot& cluster) {
  const Sources& sources = cluster.sources;
  cluster.lines.clear();
  cluster.tree = {};
  if (sources.ok(Source::kPods) && sources.ok(Source::kElasticQuotas)) {
    cluster.tree = QuotaTree(cluster.objects, sources.ok(Source::kNodes));
    cluster.tree.add_lines(cluster.lines);
    add_plugin_quota_lines(cluster.objects, cluster.lines);
  }
  if (sources.ok(Source::kPods) && sources.ok(Source::kResourceQuotas)) {
    add_resource_quota_lines(cluster.objects, cluster.now.wall, cluster.lines);
  }
}

}  // namespace cpuwarden
