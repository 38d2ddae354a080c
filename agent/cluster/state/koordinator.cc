#include "agent/cluster/state/koordinator.h"

#include <algorithm>

#include "agent/base/lookup.h"

namespace cpuwarden {

bool is_unshared_quota(std::string_view name) {
  return name == kDefaultQuota || name == "koordinator-system-quota";
}

std::string_view current_name_of(std::string_view resource) {
  static const std::map<std::string_view, std::string_view> kRenamed = {
      {"koordinator.sh/batch-cpu", "kubernetes.io/batch-cpu"},
      {"koordinator.sh/batch-memory", "kubernetes.io/batch-memory"},
      {"kubernetes.io/rdma", "koordinator.sh/rdma"},
      {"kubernetes.io/fpga", "koordinator.sh/fpga"},
      {"kubernetes.io/gpu", "koordinator.sh/gpu"},
      {"kubernetes.io/gpu-core", "koordinator.sh/gpu-core"},
      {"kubernetes.io/gpu-memory", "koordinator.sh/gpu-memory"},
      {"kubernetes.io/gpu-memory-ratio", "koordinator.sh/gpu-memory-ratio"}};
  const std::string_view* renamed =
      resource.starts_with('k') ? find_in(kRenamed, resource) : nullptr;
  return renamed != nullptr ? *renamed : resource;
}

// A scheduler that has yet to write any runtime looks like one that never will, so the lack of one
// shows nothing. With the gate on, every quota with a min or a pod is guaranteed something at once.
KoordinatorSettings infer_settings(KoordinatorSettings declared, const ClusterObjects& objects) {
  const auto any_has = [&](Resources ElasticQuota::* annotation) {
    return std::ranges::any_of(
        std::views::values(objects.elastic_quotas), [&](const ElasticQuota& quota) {
          return !is_unshared_quota(quota.ref.name) && !(quota.*annotation).empty();
        });
  };
  if (!declared.runtime_quota.is_known() && any_has(&ElasticQuota::runtime)) {
    declared.runtime_quota = {true, "a quota has a runtime"};
  }
  if (!declared.guarantee_usage.is_known()) {
    declared.guarantee_usage = {any_has(&ElasticQuota::guaranteed),
                                "whether a quota has a guarantee"};
  }
  return declared;
}

}  // namespace cpuwarden
