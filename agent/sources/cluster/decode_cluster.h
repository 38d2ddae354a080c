#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<ClusterPod> decode_cluster_pod(Json object);
Result<ElasticQuota> decode_elastic_quota(const ObjectRef& ref, Json object);
Result<ResourceQuota> decode_resource_quota(const ObjectRef& ref, Json object);
Autoscaler decode_autoscaler(const ObjectRef& ref, Json object);
Rollout decode_rollout(Json deployment);

}  // namespace cpuwarden
