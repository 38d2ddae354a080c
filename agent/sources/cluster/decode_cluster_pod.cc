#include <algorithm>
#include <set>

#include "agent/base/lookup.h"
#include "agent/sources/cluster/decode_cluster.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

// The pod as it would be if its spec were what one field of its containers' statuses says.
Pod as_in_status(Pod pod, Json status, bool allocated) {
  std::map<std::string_view, Container*> by_name;
  for (Container& container : pod.containers) {
    by_name.emplace(container.name, &container);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json one : status[list].items()) {
      Container* container = value_in(by_name, one["name"].text());
      if (container == nullptr || !one["resources"]) {
        continue;
      }
      const Json requests = allocated && one["allocatedResources"] ? one["allocatedResources"]
                                                                   : one["resources"]["requests"];
      container->requests = decode_resources(requests).value_or(container->requests);
      container->limits = decode_resources(one["resources"]["limits"]).value_or(container->limits);
    }
  }
  return pod;
}

bool is_resize_infeasible(Json status) {
  return std::ranges::any_of(status["conditions"].items(), [](Json condition) {
    return condition["type"].text() == "PodResizePending" &&
           condition["reason"].text() == "Infeasible";
  });
}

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

void add_amounts(const Pod& pod, Json status, ClusterPod& compact) {
  const PodSize declared(pod);
  const Resources apps = app_requests(pod);
  const Resources simple = simple_requests(pod, apps);
  std::vector<PodSize> sizes = {PodSize(as_in_status(pod, status, false)),
                                PodSize(as_in_status(pod, status, true))};
  if (!is_resize_infeasible(status)) {
    sizes.push_back(declared);
  }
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
    for (const PodSize& size : sizes) {
      other.resized = std::max(other.resized, value_in(size.requests, resource) + overhead);
      const Quantity limit = value_in(size.limits, resource);
      amount.limited = std::max(amount.limited, limit.is_zero() ? limit : limit + overhead);
    }
    if (other.resized != amount.declared || other.simple != amount.declared ||
        other.apps != amount.declared) {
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

PodLink link_to_controller(Json owners) {
  const auto all = owners.items();
  const auto found =
      std::ranges::find_if(all, [](Json owner) { return owner["controller"].boolean() == true; });
  return all.empty() ? 0 : link_to((found != all.end() ? *found : all.front())["uid"].text());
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
      .uid = link_to(pod->api_uid),
      .owner = link_to_controller(metadata["ownerReferences"]),
      .kueue_workload = link_by_name(
          metadata, {"kueue.x-k8s.io/workload", "kueue.x-k8s.io/prebuilt-workload-name",
                     "kueue.x-k8s.io/pod-group-name"}),
      .pod_group = link_by_name(metadata, {"scheduling.k8s.io/group-name"}),
      .started = parse_rfc3339(status["startTime"].text()).value_or(WallTime::max()),
      .priority = static_cast<std::int32_t>(spec["priority"].integer().value_or(0)),
      .phase = pod->phase,
      .bound = !spec["nodeName"].text().empty(),
      .deleting = pod->deleting,
      .best_effort = status["qosClass"].text() == "BestEffort",
      .has_deadline = static_cast<bool>(spec["activeDeadlineSeconds"]),
      .cross_namespace = reaches_other_namespaces(spec["affinity"]),
      .preemptible =
          metadata["labels"]["quota.scheduling.koordinator.sh/preemptible"].text() != "false"};
  add_amounts(*pod, status, compact);
  if (!status["qosClass"]) {
    const Resources requests = pod->scheduled_requests();
    compact.best_effort =
        value_in(requests, "cpu").is_zero() && value_in(requests, "memory").is_zero();
  }
  const auto deleted = parse_rfc3339(metadata["deletionTimestamp"].text());
  const auto grace = metadata["deletionGracePeriodSeconds"].integer();
  if (deleted && grace) {
    compact.counted_until =
        *deleted + std::chrono::seconds(std::clamp<std::int64_t>(*grace, 0, INT32_MAX));
  }
  return compact;
}

}  // namespace cpuwarden
