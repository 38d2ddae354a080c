#include "agent/sources/kubelet/capture_files.h"

#include "agent/base/text.h"
#include "agent/findings/make_remedy.h"
#include "agent/io/file.h"
#include "agent/io/json_writer.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/kubelet/checksum.h"

namespace cpuwarden {
namespace {

const std::string kKubelet = "var/lib/kubelet/";

using CarryChecksum = std::int64_t (*)(Json, Json);

// A checkpoint's only names are those of containers, and its checksums cover them.
std::string anonymous_checkpoint(std::string_view text, CarryChecksum carry, Capture& capture) {
  const auto before = Document::parse(text);
  if (!before) {  // a damaged file's names can't be found, so only the damage is kept
    return trim(text).empty() ? "" : "{";
  }
  std::string data;
  std::vector<KeptField> fields = {
      {"policyName"},
      {"defaultCpuSet"},
      {"defaultCPUSet"},
      {"machineState"},
      {"entries", each_member([](std::string_view uid) { return std::string(uid); },
                              capture.with_keys_renamed(NameOf::kContainer))},
      {"podEntries"},
      {"data", [&](Json inner) {
         data = anonymous_checkpoint(inner.text(), carry, capture);
         return json_string(data);
       }}};
  const auto after = Document::parse(only(fields)(before->root()));
  fields.push_back({"checksum", [&](Json /*sum*/) {
                      return std::to_string(carry(before->root(), after ? after->root() : Json{}));
                    }});
  fields.push_back({"dataChecksum", [&](Json /*sum*/) {
                      return std::to_string(carry_data_checksum(before->root(), data));
                    }});
  return only(fields)(before->root());
}

void add_checkpoint(std::string_view name, CarryChecksum carry, Capture& capture) {
  if (const auto text = read_file(fmt::format("{}/{}", capture.options.paths.kubelet, name))) {
    capture.tar.add_file(kKubelet + std::string(name),
                         capture.names.on() ? anonymous_checkpoint(*text, carry, capture) : *text);
  }
}

}  // namespace

// The real file also holds each plugin's response, with the env that it gave the container.
void capture_devices(Capture& capture) {
  if (!capture.sources.ok(Source::kKubeletDevice)) {
    return;
  }
  std::vector<std::string> entries;
  for (const DeviceGrant& grant : capture.snapshot.device_grants) {
    const std::string id = capture.names.of(NameOf::kDevice, grant.device.id);
    JsonObject by_node;
    for (const std::string& node :
         grant.is_aligned ? each_of(grant.nodes) : std::vector<std::string>{"-1"}) {
      by_node.raw(node, json_array({json_string(id)}));
    }
    if (!grant.is_aligned && !grant.nodes.empty() && is_pci_address(id)) {
      capture.tar.add_file(fmt::format("sys/bus/pci/devices/{}/numa_node", id),
                           grant.nodes.str() + '\n');
    }
    entries.push_back(
        JsonObject()
            .text("PodUID", grant.pod_uid)
            .text("ContainerName", capture.names.of(NameOf::kContainer, grant.container))
            .text("ResourceName", capture.names.of(NameOf::kResource, grant.device.resource))
            .object("DeviceIDs", by_node)
            .str());
  }
  capture.tar.add_file(
      kKubelet + "device-plugins/kubelet_internal_checkpoint",
      JsonObject().object("Data", JsonObject().raw("PodDeviceEntries", json_array(entries))).str());
}

void capture_log_names(Capture& capture) {
  if (!capture.sources.ok(Source::kPodLogs)) {
    return;
  }
  constexpr std::size_t kRoomForPod = 40;  // in a file name of 255 bytes; no reader uses that part
  const Names& known = capture.snapshot.names;
  const auto renamed = [&](const PodName& pod) {
    return PodName{capture.names.of(NameOf::kNamespace, pod.ns),
                   capture.names.of(NameOf::kPod, pod.name)};
  };
  capture.tar.add_folder("var/log/pods");
  capture.tar.add_folder("var/log/containers");
  for (const auto& [uid, name] : known.pods) {
    const PodName pod = renamed(name);
    capture.tar.add_folder(fmt::format("var/log/pods/{}_{}_{}", pod.ns, pod.name, uid));
  }
  for (const auto& [uid, cgroup] : capture.snapshot.cgroups) {
    for (const auto& [id, container] : cgroup.containers) {
      if (const std::string name = known.container(id); !name.empty()) {
        const PodName pod = renamed(known.pod(uid));
        capture.tar.add_file(
            fmt::format("var/log/containers/{}_{}_{}-{}.log", pod.name.substr(0, kRoomForPod),
                        pod.ns, capture.names.of(NameOf::kContainer, name), id),
            "");
      }
    }
  }
}

void capture_cpu_checkpoint(Capture& capture) {
  add_checkpoint(kCpuCheckpointName, carry_cpu_checksum, capture);
}

void capture_memory_checkpoint(Capture& capture) {
  add_checkpoint(kMemoryCheckpointName, carry_memory_checksum, capture);
}

}  // namespace cpuwarden
