#include "agent/app/capture.h"
#include "agent/io/file.h"
#include "agent/io/json_writer.h"
#include "agent/kubelet/checksum.h"
#include "agent/kubelet/saved_settings.h"
#include "agent/kubelet/settings.h"
#include "agent/model/text.h"

namespace cpuwarden {
namespace {

const std::string kKubelet = "var/lib/kubelet/";

using CarryChecksum = std::int64_t (*)(Json, Json);

// A checkpoint's only names are those of containers, and its checksums cover them.
std::string anonymous_checkpoint(std::string_view text, CarryChecksum carry, Capture& capture) {
  const auto before = Document::parse(text);
  if (!before) {  // its names can't be found, so only the damage is kept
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

// The real file also holds each plugin's response, with the env that it gave the container.
void add_devices(Capture& capture) {
  std::vector<std::string> entries;
  for (const auto& [device, holders] : capture.snapshot.device_ledger) {
    for (const std::string& uid : holders) {
      entries.push_back(
          JsonObject()
              .text("PodUID", uid)
              .text("ResourceName", capture.names.of(NameOf::kResource, device.resource))
              .raw("DeviceIDs",
                   json_array({json_string(capture.names.of(NameOf::kDevice, device.id))}))
              .str());
    }
  }
  capture.tar.add_file(
      kKubelet + "device-plugins/kubelet_internal_checkpoint",
      JsonObject().object("Data", JsonObject().raw("PodDeviceEntries", json_array(entries))).str());
}

// A capture has every file at its usual place, and an anonymous one names none of the node's.
KubeletSettings as_captured(KubeletSettings settings, bool anonymize) {
  for (auto& [name, setting] : settings) {
    const bool is_place = name == kRootDirSetting || name == "podLogsDir";
    const std::string note = anonymize ? "as captured" : setting.note();
    if (!setting.is_known()) {
      setting = Known<std::string>::unknown(note);
    } else if (is_place) {
      setting = {"", "as captured"};
    } else {
      const bool hides = anonymize && name.ends_with("Cgroup") && !setting.is("");
      setting = {hides ? "/cgroup" : setting.value(), note};
    }
  }
  return settings;
}

// The kubelet's own files may hold credentials, so only the settings are kept.
void add_settings(Capture& capture) {
  const Snapshot& snapshot = capture.snapshot;
  const bool anonymize = capture.options.anonymize;
  capture.tar.add_file(
      kCapturedSettings,
      format_saved_settings(
          {.running = as_captured(snapshot.kubelet_config.settings, anonymize),
           .next = as_captured(snapshot.next_kubelet_config.settings, anonymize)}));
}

void add_log_names(Capture& capture) {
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

}  // namespace

void capture_kubelet(Capture& capture) {
  if (capture.sources.ok(Source::kPodLogs)) {
    add_log_names(capture);
  }
  if (!capture.sources.failed(Source::kKubeletConfig)) {
    add_settings(capture);
  }
  if (capture.sources.ok(Source::kKubeletDevice)) {
    add_devices(capture);
  }
  add_checkpoint(kCpuCheckpointName, carry_cpu_checksum, capture);
  add_checkpoint(kMemoryCheckpointName, carry_memory_checksum, capture);
}

}  // namespace cpuwarden
