#include "agent/sources/cluster/cluster_types.h"

#include <algorithm>

#include "agent/cluster/state/device_claims.h"
#include "agent/sources/cluster/decode_cluster.h"
#include "agent/sources/cluster/decode_device_claims.h"
#include "agent/sources/cluster/decode_kueue.h"
#include "agent/sources/cluster/decode_volcano.h"
#include "agent/sources/cluster/decode_whereabouts.h"
#include "agent/sources/objects/collections.h"

namespace cpuwarden {
namespace {

template <auto Map, auto Decode>
Status put_decoded(const std::string& key, const ObjectRef& ref, Json object,
                   ClusterSnapshot& cluster) {
  auto decoded = Decode(ref, object);
  if (!decoded) {
    return propagate(decoded);
  }
  auto& known = (cluster.objects.*Map)[key];
  if constexpr (requires { carry_over(known, *decoded, Instant{}); }) {
    carry_over(known, *decoded, cluster.now.monotonic);
  }
  known = std::move(*decoded);
  return {};
}

template <auto Map, auto Decode>
ObjectMap kept_in() {
  return {put_decoded<Map, Decode>,
          [](const std::string& key, ClusterObjects& objects) { (objects.*Map).erase(key); },
          [](const std::function<bool(const std::string&)>& matches, ClusterObjects& objects) {
            std::erase_if(objects.*Map, [&](const auto& entry) { return matches(entry.first); });
          }};
}

}  // namespace

bool ClusterType::knows(std::string_view version) const {
  return versions.empty() || std::ranges::count(versions, version) > 0;
}

SourceStatus ClusterType::unknown_version(std::string_view version) const {
  return SourceStatus::error(
      fmt::format("{} is of version {} of {}, and only {} can be read; upgrade cpuwarden, or pass "
                  "--sources.disable {}",
                  type.kind, excerpt(version), type.group, join(versions, ", "), name_of(source)));
}

const std::vector<ClusterType>& cluster_types() {
  using enum Source;
  using All = ClusterObjects;
  static const std::vector<std::string_view> kOfDra = {"v1", "v1beta2", "v1beta1", "v1alpha3"};
  static const std::vector<std::string_view> kOfKueue = {"v1beta2", "v1beta1"};
  // clang-format off
  static const std::vector<ClusterType> kTypes = {
    {kPodType, kPods, kept_in<&All::pods, decode_cluster_pod>()},
    {kNodeType, kNodes, kept_in<&All::nodes, decode_allocatable>()},
    {{"", "v1", "ResourceQuota", "resourcequotas"}, kResourceQuotas,
     kept_in<&All::resource_quotas, decode_resource_quota>()},
    {{"scheduling.sigs.k8s.io", "v1alpha1", "ElasticQuota", "elasticquotas"}, kElasticQuotas,
     kept_in<&All::elastic_quotas, decode_elastic_quota>(), {"v1alpha1"}},
    {{"scheduling.x-k8s.io", "v1alpha1", "ElasticQuota", "elasticquotas"}, kElasticQuotas,
     kept_in<&All::elastic_quotas, decode_elastic_quota>(), {"v1alpha1"}},
    {{"autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"}, kAutoscalers,
     kept_in<&All::autoscalers, decode_autoscaler>()},
    {{"apps", "v1", "Deployment", "deployments"}, kAutoscalers,
     kept_in<&All::rollouts, decode_rollout>()},
    {{"resource.k8s.io", "v1", "DeviceClass", "deviceclasses"}, kResourceClaims,
     kept_in<&All::device_classes, decode_device_class>(), kOfDra, may_charge_claims},
    {{"resource.k8s.io", "v1", "ResourceClaim", "resourceclaims"}, kResourceClaims,
     kept_in<&All::device_claims, decode_device_claim>(), kOfDra, charges_claims},
    {{"kueue.x-k8s.io", "v1beta2", "ClusterQueue", "clusterqueues"}, kKueue,
     kept_in<&All::cluster_queues, decode_kueue_queue>(), kOfKueue},
    {{"kueue.x-k8s.io", "v1beta2", "LocalQueue", "localqueues"}, kKueue,
     kept_in<&All::local_queues, decode_kueue_queue>(), kOfKueue},
    {{"kueue.x-k8s.io", "v1beta2", "Workload", "workloads"}, kKueue,
     kept_in<&All::kueue_workloads, decode_kueue_workload>(), kOfKueue},
    {{"scheduling.volcano.sh", "v1beta1", "Queue", "queues"}, kVolcano,
     kept_in<&All::volcano_queues, decode_volcano_queue>(), {"v1beta1"}},
    {{"scheduling.volcano.sh", "v1beta1", "PodGroup", "podgroups"}, kVolcano,
     kept_in<&All::pod_groups, decode_pod_group>(), {"v1beta1"}},
    {{"whereabouts.cni.cncf.io", "v1alpha1", "IPPool", "ippools"}, kWhereabouts,
     kept_in<&All::address_pools, decode_address_pool>(), {"v1alpha1"}},
  };
  // clang-format on
  return kTypes;
}

const ClusterType* find_cluster_type(const ObjectType& type) {
  const auto found = std::ranges::find_if(cluster_types(), [&](const ClusterType& known) {
    return known.type.group == type.group && known.type.kind == type.kind;
  });
  return found != cluster_types().end() ? &*found : nullptr;
}

}  // namespace cpuwarden
