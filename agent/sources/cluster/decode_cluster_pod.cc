#include <algorithm>
#include <set>

#include "agent/base/lookup.h"
#include "agent/sources/cluster/decode_cluster.h"
#include "agent/sources/objects/decode.h"
#include "agent/sources/objects/resize.h"

namespace cpuwarden {
namespace {

Resources app_requests(const Pod& pod) {
  Resources apps;
  for (const Container& container : pod.containers) {
    for (const auto& [resource, request] : container.requests) {
      apps[resource] += container.role == ContainerRole::kApp ? request : Quantity{};
    }
  }
  return apps;
}

Resources simple_requests(const Pod& pod, Resources apps) {
  for (const Container& container : pod.containers) {
    for (const auto& [resource, request] : container.requests) {
      apps[resource] = std::max(apps[resource], request);
    }
  }
  return apps;
}

struct PodSize {
  explicit PodSize(const Pod& pod)
      : requests(pod.scheduled_requests()), limits(pod.scheduled_limits()) {}

  Resources requests;
  Resources limits;
};

// Kubernetes 1.33 to 1.36 charge each container's largest figure, and later releases the largest
// sum.
Pod with_largest_containers(const std::vector<Pod>& versions) {
  Pod largest = versions.front();
  for (const Pod& version : versions) {
    for (std::size_t i = 0; i < largest.containers.size(); ++i) {
      for (const auto amounts : {&Container::requests, &Container::limits}) {
        for (const auto& [resource, amount] : version.containers[i].*amounts) {
          Quantity& most = (largest.containers[i].*amounts)[resource];
          most = std::max(most, amount);
        }
      }
    }
  }
  return largest;
}

void add_amounts(const Pod& pod, Json status, ClusterPod& compact) {
  const PodSize declared(pod);
  const Resources apps = app_requests(pod);
  const Resources simple = simple_requests(pod, apps);
  std::vector<Pod> versions = {as_enforced(pod, status), as_admitted(pod, status)};
  if (!is_resize_infeasible(status)) {
    versions.push_back(pod);
  }
  const std::vector<PodSize> sizes(versions.begin(), versions.end());
  const PodSize widest(with_largest_containers(versions));
  std::set<std::string> resources;
  const auto note = [&](const Resources& amounts) {
    for (const auto& [resource, amount] : amounts) {
      resources.insert(resource);
    }
  };
  for (const Resources* amounts : {&pod.overhead, &pod.pod_requests, &pod.pod_limits}) {
    note(*amounts);
  }
  for (const Container& container : pod.containers) {
    note(container.requests);
  }
  compact.amounts.reserve(resources.size());
  for (const std::string& resource : resources) {
    const Quantity overhead = value_in(pod.overhead, resource);
    PodAmount& amount = compact.amounts.emplace_back(
        PodAmount{.resource = SharedName(resource),
                  .declared = value_in(declared.requests, resource) + overhead});
    OtherRequests other{.resource = amount.resource,
                        .simple = value_in(simple, resource),
                        .apps = value_in(apps, resource)};
    const auto limit_in = [&](const PodSize& size) {
      const Quantity limit = value_in(size.limits, resource);
      return limit.is_zero() ? limit : limit + overhead;
    };
    for (const PodSize& size : sizes) {
      other.resized = std::max(other.resized, value_in(size.requests, resource) + overhead);
      amount.limited = std::max(amount.limited, limit_in(size));
    }
    other.more_requested = value_in(widest.requests, resource) + overhead - other.resized;
    other.more_limited = limit_in(widest) - amount.limited;
    if (other.resized != amount.declared || other.simple != amount.declared ||
        other.apps != amount.declared || !(other.more_requested + other.more_limited).is_zero()) {
      compact.other_requests.push_back(other);
    }
  }
}

bool reaches_other_namespaces(Json affinity) {
  const auto crosses = [](Json term) {
    return !term["namespaces"].items().empty() || term["namespaceSelector"];
  };
  return std::ranges::any_of(
      std::array{affinity["podAffinity"], affinity["podAntiAffinity"]}, [&](Json rules) {
        return std::ranges::any_of(rules["requiredDuringSchedulingIgnoredDuringExecution"].items(),
                                   crosses) ||
               std::ranges::any_of(
                   rules["preferredDuringSchedulingIgnoredDuringExecution"].items(),
                   [&](Json weighted) { return crosses(weighted["podAffinityTerm"]); });
      });
}

PodLink link_to_controller(Json metadata) {
  const auto all = metadata["ownerReferences"].items();
  const auto found =
      std::ranges::find_if(all, [](Json owner) { return owner["controller"].boolean() == true; });
  return all.empty() ? 0
                     : link_to_uid(metadata["namespace"].text(),
                                   (found != all.end() ? *found : all.front())["uid"].text());
}

// To the object of the pod's namespace that the first of these annotations or labels names.
PodLink link_by_name(Json metadata, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    for (const Json name : {metadata["annotations"][key], metadata["labels"][key]}) {
      if (name) {
        return link_to(metadata["namespace"].text() + "/" + name.text());
      }
    }
  }
  return 0;
}

}  // namespace

Result<ClusterPod> decode_cluster_pod(const ObjectRef& /*ref*/, Json object) {
  const auto pod = decode_pod(object);
  if (!pod) {
    return propagate(pod);
  }
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  const Json status = object["status"];
  ClusterPod compact{
      .quota_label = SharedName(metadata["labels"]["quota.scheduling.koordinator.sh/name"].text()),
      .priority_class = SharedName(spec["priorityClassName"].text()),
      .uid = link_to_uid(pod->name.ns, pod->api_uid),
      .owner = link_to_controller(metadata),
      .kueue_workload = link_by_name(
          metadata, {"kueue.x-k8s.io/workload", "kueue.x-k8s.io/prebuilt-workload-name",
                     "kueue.x-k8s.io/pod-group-name"}),
      .pod_group = link_by_name(metadata, {"scheduling.k8s.io/group-name"}),
      .started = parse_rfc3339(status["startTime"].text()).value_or(WallTime::max()),
      .priority = static_cast<std::int32_t>(spec["priority"].integer().value_or(0)),
      .phase = pod->phase,
      .bound = !spec["nodeName"].text().empty(),
      .deleting = pod->deleting,
      .best_effort =
          status["qosClass"] ? status["qosClass"].text() == "BestEffort" : pod->is_best_effort(),
      .has_deadline = static_cast<bool>(spec["activeDeadlineSeconds"]),
      .cross_namespace = reaches_other_namespaces(spec["affinity"]),
      .preemptible =
          metadata["labels"]["quota.scheduling.koordinator.sh/preemptible"].text() != "false"};
  add_amounts(*pod, status, compact);
  const auto deleted = parse_rfc3339(metadata["deletionTimestamp"].text());
  const auto grace = metadata["deletionGracePeriodSeconds"].integer();
  if (deleted && grace) {
    compact.counted_until =
        *deleted + std::chrono::seconds(std::clamp<std::int64_t>(*grace, 0, INT32_MAX));
  }
  return compact;
}

}  // namespace cpuwarden
