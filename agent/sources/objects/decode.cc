#include "agent/sources/objects/decode.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/kube/paths.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/decode_power.h"
#include "agent/sources/objects/resize.h"

namespace cpuwarden {
namespace {

Status decode_requirements(Json resources, Resources& requests, Resources& limits) {
  auto asked = decode_resources(resources["requests"]);
  auto most = decode_resources(resources["limits"]);
  if (!asked || !most) {
    return propagate(asked ? most : asked);
  }
  requests = std::move(*asked);
  limits = std::move(*most);
  return {};
}

void decode_container_status(Json status, Container& container) {
  const std::string id = status["containerID"].text();
  container.id = id.substr(id.rfind('/') + 1);
  if (status["state"]["running"]) {
    container.state = ContainerState::kRunning;
  } else if (const Json ended = status["state"]["terminated"]) {
    container.state = ended["exitCode"].integer().value_or(0) == 0 ? ContainerState::kSucceeded
                                                                   : ContainerState::kFailed;
  }
}

Status decode_containers(Json specs, Json statuses, ContainerRole role, Pod& pod) {
  std::map<std::string, Json> status_by_name;
  for (const Json status : statuses.items()) {
    status_by_name[status["name"].text()] = status;
  }
  for (const Json spec : specs.items()) {
    const bool restarts = role == ContainerRole::kInit && spec["restartPolicy"].text() == "Always";
    Container& container = pod.containers.emplace_back(
        Container{.name = spec["name"].text(), .role = restarts ? ContainerRole::kSidecar : role});
    if (Status status =
            decode_requirements(spec["resources"], container.requests, container.limits);
        !status) {
      return status;
    }
    container.requests.insert(container.limits.begin(), container.limits.end());  // as the API does
    decode_container_status(value_in(status_by_name, container.name), container);
  }
  return {};
}

// A container names a claim of its pod, which names a ResourceClaim or the template that one is
// made from.
void decode_claims(Json spec, Json status, Pod& pod) {
  StringMap objects;
  for (const Json list : {spec["resourceClaims"], status["resourceClaimStatuses"]}) {
    for (const Json claim : list.items()) {
      if (const Json name = claim["resourceClaimName"]) {
        objects[claim["name"].text()] = name.text();
      }
    }
  }
  if (objects.empty()) {
    return;
  }
  auto container = pod.containers.begin();
  for (const Json list : {spec["initContainers"], spec["containers"]}) {
    for (const Json one : list.items()) {
      for (const Json claim : one["resources"]["claims"].items()) {
        if (const std::string* name = find_in(objects, claim["name"].text())) {
          container->claims.push_back(*name);
        }
      }
      ++container;
    }
  }
}

bool has_guaranteed_shape(const Pod& pod) {
  return std::ranges::all_of(pod.containers, [](const Container& container) {
    return std::ranges::all_of(std::array{"cpu", "memory"}, [&](const char* resource) {
      const Quantity limit = value_in(container.limits, resource);
      return !limit.is_zero() && limit == value_in(container.requests, resource);
    });
  });
}

PodPhase decode_phase(const std::string& phase) {
  if (phase == "Succeeded" || phase == "Failed") {
    return PodPhase::kFinished;
  }
  return phase == "Running" ? PodPhase::kRunning : PodPhase::kPending;
}

// Anyone can make a pod with the mirror's annotation, but the kubelet writes a status only to the
// true mirror. A static pod's UID is a hash, unless its manifest sets one.
std::string kubelets_uid(Json metadata, Json status) {
  const std::string mirrored = metadata["annotations"][kMirrorAnnotation].text();
  const auto is_node = [](Json owner) { return owner["kind"].text() == kNodeType.kind; };
  const bool is_mirror = !mirrored.empty() && status["containerStatuses"] &&
                         (is_static_uid(mirrored) ||
                          std::ranges::any_of(metadata["ownerReferences"].items(), is_node));
  return is_mirror ? mirrored : metadata["uid"].text();
}

NodeObject decode_node(Json object) {
  return {
      .uid = object["metadata"]["uid"].text(),
      .boot_id = object["status"]["nodeInfo"]["bootID"].text(),
      .kubelet_minor = minor_version(object["status"]["nodeInfo"]["kubeletVersion"].text()),
      .labels = decode_strings(object["metadata"]["labels"]),
      .labels_frozen = static_cast<bool>(
          object["metadata"]["annotations"]["node-labeller.kubevirt.io/skip-node"]),
      .cpu_normalization =
          parse_number<double>(object["metadata"]["annotations"][kNormalizationAnnotation].text())
              .value_or(1)};
}

Result<Objects> decode_object(const ObjectRef& ref, Json object, const std::string& node) {
  if (!ref.type.group.empty()) {
    return decode_power_object(ref, object, node);
  }
  Objects objects;
  if (ref.type.kind == kNodeType.kind && ref.name == node) {
    objects.node = decode_node(object);
  } else if (ref.type.kind == kPodType.kind && object["spec"]["nodeName"].text() == node) {
    const auto pod = decode_pod(object);
    if (!pod || pod->uid.empty()) {
      return pod ? fail("it has no uid; save objects with `kubectl get -o yaml`") : propagate(pod);
    }
    objects.pods[pod->uid] = as_admitted(*pod, object["status"]);
  }
  return objects;
}

// The owners of a pod's owner are not watched, so their names are told from that owner's.
std::string workload_in(Json metadata) {
  for (const Json owner : metadata["ownerReferences"].items()) {
    const std::string kind = owner["kind"].text();
    const std::string name = owner["name"].text();
    if (std::string_view stem = name;
        strip_suffix(stem, "-" + metadata["labels"]["pod-template-hash"].text())) {
      return std::string(stem);
    }
    if (kind != "Node" && !name.empty()) {
      return kind == "ReplicaSet" || kind == "Job" ? without_generated_suffixes(name) : name;
    }
  }
  return without_generated_suffixes(metadata["name"].text());
}

// Another group's StatefulSet is not the one that kubectl knows, and a Job's template is fixed.
std::string workload_kind_in(Json metadata) {
  for (const Json owner : metadata["ownerReferences"].items()) {
    const std::string type = owner["apiVersion"].text() + " " + owner["kind"].text();
    if (type == "apps/v1 ReplicaSet" && metadata["labels"]["pod-template-hash"]) {
      return "deployment";
    }
    if (type == "apps/v1 StatefulSet" || type == "apps/v1 DaemonSet") {
      return type.ends_with("DaemonSet") ? "daemonset" : "statefulset";
    }
  }
  return "";
}

}  // namespace

ObjectRef ref_of(const ObjectType& type, Json object) {
  return {.type = type,
          .ns = object["metadata"]["namespace"].text(),
          .name = object["metadata"]["name"].text()};
}

int minor_version(std::string_view version) {
  const auto parts = split(version, '.');
  return parts.size() < 2 ? 0 : parse_number<int>(parts[1]).value_or(0);
}

StringMap decode_strings(Json map) {
  StringMap strings;
  for (const auto& [key, value] : map.members()) {
    strings.emplace(key, value.text());
  }
  return strings;
}

Result<Resources> decode_resources(Json list) {
  Resources resources;
  for (const auto& [name, value] : list.members()) {
    const auto amount = value ? Quantity::parse(value.text()) : Quantity{};
    if (!amount) {
      return fail("{}: {}", name, amount.error().message);
    }
    resources.emplace(name, *amount);
  }
  return resources;
}

Result<Pod> decode_pod(Json object) {
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  const Json status = object["status"];
  const std::string runtime = spec["runtimeClassName"].text();
  Pod pod{.uid = kubelets_uid(metadata, status),
          .api_uid = metadata["uid"].text(),
          .name = {.ns = metadata["namespace"].text(), .name = metadata["name"].text()},
          .workload = workload_in(metadata),
          .workload_kind = workload_kind_in(metadata),
          .phase = decode_phase(status["phase"].text()),
          .has_controller = std::ranges::any_of(
              metadata["ownerReferences"].items(),
              [](Json owner) { return owner["controller"].boolean().value_or(false); }),
          .deleting = static_cast<bool>(metadata["deletionTimestamp"]),
          .kata = runtime == "kata" || runtime.starts_with("kata-"),
          .has_runtime_class = !runtime.empty()};
  for (const auto& [key, value] : metadata["annotations"].members()) {
    if (is_annotation_used(key)) {
      pod.annotations.emplace(key, value.text());
    }
  }
  for (const Status& part :
       {decode_containers(spec["initContainers"], status["initContainerStatuses"],
                          ContainerRole::kInit, pod),
        decode_containers(spec["containers"], status["containerStatuses"], ContainerRole::kApp,
                          pod),
        decode_requirements(spec["resources"], pod.pod_requests, pod.pod_limits)}) {
    if (!part) {
      return propagate(part);
    }
  }
  for (const std::string_view key : kUsedLabels) {
    if (const Json value = metadata["labels"][key]) {
      pod.labels.emplace(key, value.text());
    }
  }
  decode_claims(spec, status, pod);
  pod.overhead = decode_resources(spec["overhead"]).value_or(Resources{});
  pod.resizing = is_resizing(status, pod);
  for (const Json address : status["podIPs"].items()) {
    pod.addresses.push_back(address["ip"].text());
  }
  pod.guaranteed =
      status["qosClass"] ? status["qosClass"].text() == "Guaranteed" : has_guaranteed_shape(pod);
  return pod;
}

Result<Objects> decode_for_node(const ObjectType& type, Json object, const std::string& node) {
  const ObjectRef ref = ref_of(type, object);
  auto objects = decode_object(ref, object, node);
  return objects ? std::move(objects) : fail("{}: {}", ref.str(), objects.error().message);
}

}  // namespace cpuwarden
