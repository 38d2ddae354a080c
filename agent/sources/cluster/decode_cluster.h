#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<ClusterPod> decode_cluster_pod(const ObjectRef& ref, Json object);
Result<Resources> decode_allocatable(const ObjectRef& ref, Json node);
Result<ElasticQuota> decode_elastic_quota(const ObjectRef& ref, Json object);
Result<ResourceQuota> decode_resource_quota(const ObjectRef& ref, Json object);
Result<Autoscaler> decode_autoscaler(const ObjectRef& ref, Json object);
Result<Rollout> decode_rollout(const ObjectRef& ref, Json deployment);

}  // namespace cpuwarden
