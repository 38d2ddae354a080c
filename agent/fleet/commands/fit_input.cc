#include "agent/fleet/commands/fit_input.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/kube/saved_objects.h"
#include "agent/node/derive/admission/topology_hints.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

Status add_quantities(Json map, Resources& amounts) {
  if (map && !map.is_object()) {
    return fail("{} is not a map of resources, such as cpu: 2", excerpt(map.dump()));
  }
  for (const auto& [resource, written] : map.members()) {
    const auto amount = written ? Quantity::parse(written.text()) : Quantity{};
    if (!amount || *amount < Quantity{}) {
      return fail("{}: {}", resource, amount ? "it must not be negative" : amount.error().message);
    }
    amounts.emplace(resource, *amount);
  }
  return {};
}

// As the API server does, it takes a limit for the request where that is left out.
Status add_requirements(Json resources, Resources& requests, Resources& limits) {
  Status status = add_quantities(resources["requests"], requests);
  status = status ? add_quantities(resources["limits"], limits) : status;
  requests.insert(limits.begin(), limits.end());
  return status;
}

Status add_containers(Json specs, ContainerRole role, Pod& pod) {
  for (const Json spec : specs.items()) {
    const bool is_sidecar =
        role == ContainerRole::kInit && spec["restartPolicy"].text() == "Always";
    Container one{.name = spec["name"].text(), .role = is_sidecar ? ContainerRole::kSidecar : role};
    if (const Status added = add_requirements(spec["resources"], one.requests, one.limits);
        !added) {
      return fail("container {}: {}", excerpt(one.name), added.error().message);
    }
    for (const char* resource : {"cpu", "memory"}) {
      const Quantity limit = value_in(one.limits, resource);
      pod.guaranteed &= !limit.is_zero() && limit == value_in(one.requests, resource);
    }
    pod.containers.push_back(std::move(one));
  }
  return {};
}

Result<Pod> decode_pod_spec(Json spec) {
  Pod pod{.guaranteed = true};
  for (const Status& part : {add_containers(spec["initContainers"], ContainerRole::kInit, pod),
                             add_containers(spec["containers"], ContainerRole::kApp, pod),
                             add_requirements(spec["resources"], pod.pod_requests, pod.pod_limits),
                             add_quantities(spec["overhead"], pod.overhead)}) {
    if (!part) {
      return propagate(part);
    }
  }
  return pod;
}

// Of a Pod, of a Deployment and its like, or of a CronJob.
Json pod_spec_in(Json object) {
  const Json spec = object["spec"];
  for (const Json found :
       {spec, spec["template"]["spec"], spec["jobTemplate"]["spec"]["template"]["spec"]}) {
    if (!found["containers"].items().empty()) {
      return found;
    }
  }
  return {};
}

}  // namespace

Pod pod_with_requests(Resources requests) {
  requests.emplace(kMemory, Quantity::from_units(std::int64_t{1} << 20U));
  return {.guaranteed = true,
          .containers = {{.name = "app", .requests = requests, .limits = requests}}};
}

Result<Pod> read_pod_file(const std::string& path) {
  std::vector<std::string> names;
  Result<Pod> pod;
  const Status read = visit_saved_objects(path, [&](const ObjectType& type, Json object) {
    if (const Json spec = pod_spec_in(object)) {
      const Json metadata = object["metadata"];
      const Json name = metadata["name"] ? metadata["name"] : metadata["generateName"];
      names.push_back(fmt::format("{} {}", type.kind, name.text()));
      pod = decode_pod_spec(spec);
    }
  });
  if (!read) {
    return propagate(read);
  }
  if (names.empty()) {
    return fail("{} holds no Pod or pod template with containers; check its indentation", path);
  }
  if (names.size() > 1) {
    return fail("{} holds {} pods, the first being {} and {}; pass one at a time", path,
                names.size(), names[0], names[1]);
  }
  return pod ? pod : fail("{}: {}", path, pod.error().message);
}

AdmissionNode decode_admission(Json json) {
  const auto answer = from_wire<AdmissionAnswer>(json);
  AdmissionNode node{static_cast<const AdmissionState&>(answer)};
  const auto is_below = [](int id, int limit) { return id >= 0 && id < limit; };
  bool is_odd =
      std::erase_if(node.memory, [](const auto& one) { return one.first >= kNumaMaskBits; }) > 0;
  for (const std::vector<int>& ids : answer.places) {
    if (ids.size() >= 4 && is_below(ids[0], CpuSet::kLimit) && is_below(ids[3], kNumaMaskBits)) {
      node.cpus[ids[0]] = {ids[1], ids[2], ids[3]};
    } else {
      is_odd = true;
    }
  }
  if (is_odd) {
    node.unknown.insert("the agent's answer has a CPU or NUMA node that can't exist");
  }
  return node;
}

}  // namespace cpuwarden
