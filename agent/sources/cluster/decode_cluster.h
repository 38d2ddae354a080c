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

Result<std::string> decode_device_class(const ObjectRef& ref, Json object);
Result<DeviceClaim> decode_device_claim(const ObjectRef& ref, Json object);
Result<KueueQueue> decode_kueue_queue(const ObjectRef& ref, Json object);
Result<KueueWorkload> decode_kueue_workload(const ObjectRef& ref, Json object);
Result<VolcanoQueue> decode_volcano_queue(const ObjectRef& ref, Json object);
Result<PodGroup> decode_pod_group(const ObjectRef& ref, Json object);
Result<AddressPool> decode_address_pool(const ObjectRef& ref, Json object);

}  // namespace cpuwarden
