// The quotas that have no tree: core ResourceQuota, and scheduler-plugins' ElasticQuota.
#pragma once

#include <vector>

#include "agent/cluster/state/cluster.h"
#include "agent/cluster/state/quota_line.h"

namespace cpuwarden {

// Only for the keys that pods or claims are charged to.
void add_resource_quota_lines(const ClusterObjects& objects, WallTime now, bool knows_claims,
                              std::vector<QuotaLine>& lines);
void add_plugin_quota_lines(const ClusterObjects& objects, std::vector<QuotaLine>& lines);

}  // namespace cpuwarden
