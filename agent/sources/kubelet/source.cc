#include "agent/sources/kubelet/source.h"

#include "agent/sources/common/capture.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/kubelet/capture_files.h"
#include "agent/sources/kubelet/checkpoint_file.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/kubelet/device_checkpoint.h"
#include "agent/sources/kubelet/log_names.h"
#include "agent/sources/kubelet/memory_checkpoint.h"
#include "agent/sources/kubelet/pod_resources.h"
#include "agent/sources/kubelet/resource_files.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kCheckKubeletFolder =
    "Check --path.kubelet, and that the agent runs as the file's owner, who is root.";

void read_cpus(const HostPaths& paths, Snapshot& snapshot) {
  store_checkpoint(read_cpu_checkpoint(paths, snapshot.now.wall), Source::kKubeletCpu,
                   snapshot.cpu_ledger, snapshot);
}

void read_memory(const HostPaths& paths, Snapshot& snapshot) {
  store_checkpoint(read_memory_checkpoint(paths, snapshot.now.wall), Source::kKubeletMemory,
                   snapshot.memory_ledger, snapshot);
}

void read_resource_files(const HostPaths& paths, Snapshot& snapshot) {
  static_cast<ResourceFileState&>(snapshot) = examine_resource_files(paths);
}

// A device stays where it is, so the kubelet is asked only when the checkpoint's list changes. That
// list can lack devices: plugins that register at once race to write it.
SourceReader device_reader(const SourceOptions& options) {
  return [paths = options.paths, may_ask = options.is_resident, nodes = Known<DeviceNodes>({}, ""),
          listed = std::set<DeviceId>()](Snapshot& snapshot) mutable {
    store_reading(read_device_checkpoint(paths), static_cast<DeviceState&>(snapshot),
                  snapshot.sources[Source::kKubeletDevice]);
    const auto is_placed = [&](const DeviceId& id) {
      return nodes.is_known() && nodes.value().contains(id);
    };
    if (may_ask &&
        (listed != snapshot.registered_devices || !std::ranges::all_of(listed, is_placed))) {
      listed = snapshot.registered_devices;
      const auto answer = ask_for_device_nodes(paths);
      nodes = answer ? Known<DeviceNodes>(*answer, "")
                     : Known<DeviceNodes>::unknown(answer.error().message);
    }
    snapshot.device_nodes = nodes;
    for (const auto& [device, place] : nodes.value_or({})) {
      snapshot.registered_devices.insert(device);
    }
  };
}

std::string describe_policy(const Snapshot& snapshot) {
  return "policy " + snapshot.cpu_ledger.policy;
}

}  // namespace

SourceModule kubelet_cpu_source() {
  return {
      .source = Source::kKubeletCpu,
      .stage = Stage::kLedgers,
      .make_reader = stateless<read_cpus>,
      .make_detail_reader = stateless<read_resource_files>,
      .capture = capture_cpu_checkpoint,
      .advice = {
          .absence = Absence::kFails, .remedy = kCheckKubeletFolder, .describe = describe_policy}};
}

SourceModule kubelet_memory_source() {
  return {.source = Source::kKubeletMemory,
          .stage = Stage::kLedgers,
          .make_reader = stateless<read_memory>,
          .capture = capture_memory_checkpoint,
          .advice = {.remedy = kCheckKubeletFolder,
                     .exists_only = "with the kubelet's memory manager"}};
}

SourceModule kubelet_device_source() {
  return {.source = Source::kKubeletDevice,
          .stage = Stage::kLedgers,
          .make_detail_reader = device_reader,
          .capture = capture_devices,
          .advice = {.remedy = kCheckKubeletFolder, .exists_only = "with a device plugin"}};
}

SourceModule pod_logs_source() {
  return {.source = Source::kPodLogs,
          .stage = Stage::kPods,
          .make_reader = stateless<read_names>,
          .capture = capture_log_names,
          .advice = {Absence::kLimits,
                     "Let the agent list /var/log/containers, where it learns names."}};
}

}  // namespace cpuwarden
