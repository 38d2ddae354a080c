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

Resources simple_requests(const Pod& pod) {
  Resources apps;
  Resources largest_init;
  for (const Container& container : pod.containers) {
    for (const auto& [resource, request] : container.requests) {
      if (container.role == ContainerRole::kApp) {
        apps[resource] += request;
      } else {
        largest_init[resource] = std::max(largest_init[resource], request);
      }
    }
  }
  for (const auto& [resource, request] : largest_init) {
    apps[resource] = std::max(apps[resource], request);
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
  const Resources simple = simple_requests(pod);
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
    OtherRequests other{.resource = amount.resource, .simple = value_in(simple, resource)};
    for (const PodSize& size : sizes) {
      other.resized = std::max(other.resized, value_in(size.requests, resource) + overhead);
      const Quantity limit = value_in(size.limits, resource);
      amount.limited = std::max(amount.limited, limit.is_zero() ? limit : limit + overhead);
    }
    if (other.resized != amount.declared || other.simple != amount.declared) {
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

}  // namespace

Result<ClusterPod> decode_cluster_pod(Json object) {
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
      .started = parse_rfc3339(status["startTime"].text()).value_or(WallTime::max()),
      .priority = static_cast<std::int32_t>(spec["priority"].integer().value_or(0)),
      .phase = pod->phase,
      .bound = !spec["nodeName"].text().empty(),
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
