#include "agent/sources/kubelet/source.h"

#include <algorithm>

#include "agent/sources/common/capture.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/kubelet/capture_files.h"
#include "agent/sources/kubelet/checkpoint_file.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/kubelet/device_checkpoint.h"
#include "agent/sources/kubelet/log_names.h"
#include "agent/sources/kubelet/memory_checkpoint.h"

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

void read_devices(const HostPaths& paths, Snapshot& snapshot) {
  store_reading(read_device_checkpoint(paths), snapshot.device_ledger,
                snapshot.sources[Source::kKubeletDevice]);
}

std::string describe_policy(const Snapshot& snapshot) {
  return "policy " + snapshot.cpu_ledger.policy;
}

void add_names(const std::string& uid, const Pod& pod, NameUpdate& names) {
  names.add_pod(uid, pod.name.ns, pod.name.name);
  for (const Container& container : pod.containers) {
    if (!container.id.empty()) {
      names.add_container(container.id, container.name);
    }
  }
}

// False if a pod that has changed has no spec to take its names from.
bool name_changed_pods(const Snapshot& snapshot, NameUpdate& names) {
  return std::ranges::all_of(snapshot.reread_pods, [&](const std::string& uid) {
    const Pod* pod = pod_spec(snapshot, uid);
    if (pod != nullptr) {
      add_names(uid, *pod, names);
    }
    return pod != nullptr || !snapshot.cgroups.contains(uid);
  });
}

void read_names(const HostPaths& paths, Snapshot& snapshot) {
  NameUpdate names(snapshot.names);
  if (!snapshot.has_all_pods && name_changed_pods(snapshot, names)) {
    return;
  }
  const Status logs = read_log_names(
      paths, snapshot.kubelet_config.pod_logs_dir.value_or(kDefaultPodLogsDir), names);
  snapshot.sources[Source::kPodLogs] = logs ? SourceStatus::ok() : SourceStatus::from(logs.error());
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    add_names(uid, pod, names);
  }
  if (!snapshot.sources.failed(Source::kPodLogs)) {
    names.drop_the_rest(snapshot.history, snapshot.cgroups);
  }
}

}  // namespace

SourceModule kubelet_cpu_source() {
  return {
      .source = Source::kKubeletCpu,
      .stage = Stage::kLedgers,
      .make_reader = stateless<read_cpus>,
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
          .make_detail_reader = stateless<read_devices>,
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
