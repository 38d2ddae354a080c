#include "agent/sources/objects/capture_fields.h"

#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "agent/sources/koordinator/annotations.h"
#include "agent/sources/objects/decode.h"
#include "agent/sources/objects/decode_power.h"

namespace cpuwarden {
namespace {

using Fields = std::vector<KeptField>;

JsonRewrite always(std::string json) {
  return [json = std::move(json)](Json /*value*/) { return json; };
}

// A power manager's resource is its group and a profile.
JsonRewrite amounts(Capture& capture) {
  return each_member([&capture](std::string_view resource) {
    const std::string group(resource.substr(0, resource.find('/')));
    return is_power_type({.group = group, .kind = "PowerProfile"}) &&
                   strip_prefix(resource, group + "/")
               ? group + "/" + capture.names.of(NameOf::kProfile, resource)
               : capture.names.of(NameOf::kResource, resource);
  });
}

// Such as KEY/CONTAINER and KEY/container.CONTAINER.
std::string with_container_renamed(std::string_view key, Capture& capture) {
  for (const std::string_view used : kUsedAnnotations) {
    if (!used.ends_with(".crio.io") && used != kNriPreserveAnnotation) {
      continue;
    }
    const std::string prefix =
        fmt::format("{}/{}", used, used == kNriPreserveAnnotation ? "container." : "");
    if (strip_prefix(key, prefix)) {
      return prefix + capture.names.of(NameOf::kContainer, key);
    }
  }
  return std::string(key);
}

std::string annotation_value(std::string_view key, const std::string& value, Capture& capture) {
  if (key == kAlteredProfileAnnotation) {
    return capture.names.of(NameOf::kProfile, value);
  }
  if (key == kKoordinatorCpusAnnotation || key == kKoordinatorBurstAnnotation) {
    return cut_down_koordinator_annotation(value);
  }
  const bool only_presence_counts = key.starts_with(kManagementAnnotation) ||
                                    key.starts_with(kGovernorAnnotation) ||
                                    key.starts_with(kIdleStatesAnnotation);
  // A key below one that takes no container's name is not read at all.
  const bool is_read = key == kMirrorAnnotation || key == kEppAnnotation ||
                       key == kStallBudgetAnnotation || key == kWaitBudgetAnnotation ||
                       key.contains(".crio.io") || key.starts_with(kNriPreserveAnnotation);
  return is_read && !only_presence_counts ? value : "";
}

std::string pod_annotations(Json all, Capture& capture) {
  JsonObject kept;
  for (const auto& [key, value] : all.members()) {
    if (key == kMirrorAnnotation || is_annotation_used(key)) {
      kept.text(with_container_renamed(key, capture), annotation_value(key, value.text(), capture));
    }
  }
  return kept.str();
}

std::string resize_conditions(Json all) {
  std::vector<std::string> kept;
  for (const Json condition : all.items()) {
    if (condition["type"].text().starts_with("PodResize")) {
      kept.push_back(only({{"type"}, {"status"}, {"reason"}})(condition));
    }
  }
  return json_array(kept);
}

// Enough to tell a mirror pod, and one that has a controller.
std::string nameless_owners(Json all) {
  std::vector<std::string> kept;
  for (const Json owner : all.items()) {
    kept.push_back(only({{owner["kind"].text() == "Node" ? "kind" : "controller"}})(owner));
  }
  return json_array(kept);
}

std::string runtime_class(Json name) {
  return json_string(split(name.text(), '-').front() == "kata" ? "kata" : "other");
}

Fields pod_fields(Capture& capture) {
  const JsonRewrite claims = only({{"name", capture.renamed(NameOf::kClaim)},
                                   {"resourceClaimName", capture.renamed(NameOf::kClaim)}});
  const JsonRewrite resources =
      only({{"requests", amounts(capture)}, {"limits", amounts(capture)}, {"claims", claims}});
  const KeptField name = {"name", capture.renamed(NameOf::kContainer)};
  const JsonRewrite containers = only({name, {"restartPolicy"}, {"resources", resources}});
  const JsonRewrite statuses =
      only({name,
            {"containerID"},
            {"state", only({{"running", always("{}")}, {"terminated", only({{"exitCode"}})}})},
            {"resources", resources},
            {"allocatedResources", amounts(capture)}});
  return {{"metadata",
           only({{"name", capture.renamed(NameOf::kPod)},
                 {"namespace", capture.renamed(NameOf::kNamespace)},
                 {"uid"},
                 {"deletionTimestamp"},
                 {"ownerReferences", nameless_owners},
                 {"labels", only({{kKoordinatorClassLabel}, {kKoordinatorAppLabel}})},
                 {"annotations", [&capture](Json all) { return pod_annotations(all, capture); }}})},
          {"spec", only({{"nodeName", capture.renamed(NameOf::kNode)},
                         {"runtimeClassName", runtime_class},
                         {"initContainers", containers},
                         {"containers", containers},
                         {"resources", resources},
                         {"resourceClaims", claims},
                         {"overhead", amounts(capture)}})},
          {"status", only({{"phase"},
                           {"qosClass"},
                           {"resize"},
                           {"conditions", resize_conditions},
                           {"resourceClaimStatuses", claims},
                           {"podIPs", only({{"ip"}})},
                           {"initContainerStatuses", statuses},
                           {"containerStatuses", statuses}})}};
}

// Keeps only the minor version, because vendors add their own names to the rest.
std::string minor_release(Json version) {
  return json_string(fmt::format("v1.{}", minor_version(version.text())));
}

Fields node_fields(Capture& capture) {
  const JsonRewrite labels = each_member(
      [](std::string_view key) { return std::string(is_kubevirt_label(key) ? key : ""); });
  return {{"metadata", only({{"name", capture.renamed(NameOf::kNode)},
                             {"uid"},
                             {"labels", labels},
                             {"annotations", only({{"node-labeller.kubevirt.io/skip-node"},
                                                   {kNormalizationAnnotation}})}})},
          {"status", only({{"nodeInfo", only({{"bootID"}, {"kubeletVersion", minor_release}})}})}};
}

JsonRewrite power_metadata(JsonRewrite name, Capture& capture) {
  return only({{"name", std::move(name)}, {"namespace", capture.renamed(NameOf::kNamespace)}});
}

Fields profile_fields(Capture& capture) {
  const Fields states = {{"epp"}, {"governor"}, {"min"}, {"max"}};
  Fields spec = states;
  spec.insert(spec.end(), {{"name", capture.renamed(NameOf::kProfile)}, {"pstates", only(states)}});
  return {{"metadata", power_metadata(capture.renamed(NameOf::kProfile), capture)},
          {"spec", only(spec)}};
}

// The node selector is left out, since only workloads that select this node are captured.
Fields workload_fields(Capture& capture) {
  const KeptField profile = {"powerProfile", capture.renamed(NameOf::kProfile)};
  const JsonRewrite list = only({{"name", capture.renamed(NameOf::kNode)}, {"cpuIds"}});
  return {{"metadata", power_metadata(capture.renamed(NameOf::kWorkload), capture)},
          {"spec", only({profile,
                         {"allCores"},
                         {"reservedCPUs", only({{"cores"}, profile})},
                         {"workloadNodes", list},
                         {"nodeInfo", list}})},
          {"status", only({{"workloadNodes", list}})}};
}

// An error's text may quote names.
std::string any_errors(Json errors) { return errors.items().empty() ? "[]" : R"(["as captured"])"; }

Fields node_state_fields(Capture& capture) {
  const std::string node = capture.names.of(NameOf::kNode, capture.snapshot.host.name);
  const JsonRewrite pool = only(
      {{"powerProfile", capture.renamed(NameOf::kProfile)}, {"cpuIDs"}, {"errors", any_errors}});
  return {
      {"metadata", power_metadata(always(json_string(power_state_name(node))), capture)},
      {"status", only({{"cpuPools", only({{"shared", pool},
                                          {"reserved", only({{"powerProfileCPUs", pool}})},
                                          {"exclusive", only({{"powerContainers", pool}})}})}})}};
}

}  // namespace

std::string fields_in_use(const ObjectType& type, Json object, Capture& capture) {
  static const std::map<std::string_view, Fields (*)(Capture&)> kByKind = {
      {"Node", node_fields},
      {"Pod", pod_fields},
      {"PowerProfile", profile_fields},
      {"PowerWorkload", workload_fields},
      {"PowerNodeState", node_state_fields}};
  JsonObject kept;
  kept.text("apiVersion", type.group.empty() ? type.version : type.group + "/" + type.version)
      .text("kind", type.kind);
  for (const KeptField& part : kByKind.at(type.kind)(capture)) {
    if (const Json value = object[part.name]) {
      kept.raw(part.name, part.rewrite(value));
    }
  }
  return kept.str();
}

}  // namespace cpuwarden
