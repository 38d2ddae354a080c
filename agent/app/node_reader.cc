#include "agent/app/node_reader.h"

#include <algorithm>
#include <cctype>

#include "agent/app/take.h"
#include "agent/kernel/numa_memory.h"
#include "agent/kernel/pod_cgroups.h"
#include "agent/kernel/procfs.h"
#include "agent/kubelet/cpu_checkpoint.h"
#include "agent/kubelet/log_names.h"
#include "agent/kubelet/memory_checkpoint.h"

namespace cpuwarden {
namespace {

Host identify_host(const Options& options) {
  Host host = read_host(options.paths);
  if (!options.node_name.empty()) {
    host.name = options.node_name;
  } else {  // as the kubelet does
    std::ranges::transform(host.name, host.name.begin(), [](char c) { return std::tolower(c); });
  }
  return host;
}

}  // namespace

NodeReader::NodeReader(const Options& options, bool replay)
    : options_(options),
      kubelet_(options),
      topology_(options.paths),
      tree_(options.paths.cgroupfs),
      objects_(options, identify_host(options).name, replay) {}

// The ledger comes last: if a dead pod's CPU has a new owner, we must know before we write.
void NodeReader::read_everything(Snapshot& snapshot) {
  read_machine(snapshot);
  kubelet_.read(snapshot);
  if (!read_cgroups_lightly(snapshot)) {
    snapshot.depth = Depth::kFull;
    tree_.scan();
    read_cgroups(snapshot);
  }
  forget_writes_to_gone_cgroups(snapshot);
  objects_.read(snapshot);
  read_names(snapshot);

  read_ledgers(snapshot);
}

void NodeReader::read_for_restart(Snapshot& snapshot) {
  read_machine(snapshot);
  kubelet_.read(snapshot);
  read_ledgers(snapshot);
}

void NodeReader::read_machine(Snapshot& snapshot) {
  snapshot.host = identify_host(options_);
  take(topology_.read(), snapshot.topology, snapshot.sources[Source::kTopology]);
  take(read_numa_memory(options_.paths), snapshot.numa_memory,
       snapshot.sources[Source::kNumaMemory]);
}

bool NodeReader::read_changes(const Hints& hints, bool ledger_changed, Snapshot& snapshot) {
  if (hints.everything) {
    tree_.scan();
  } else {
    for (const CgroupKey folder : hints.folders) {
      tree_.relist(folder);
    }
  }
  const std::set<std::string> changed = tree_.take_changed_pods();
  SourceStatus& status = snapshot.sources[Source::kCgroups];
  if (!objects_.read(snapshot) && changed.empty() && !ledger_changed) {
    return false;
  }
  if (status.state != SourceState::kOk || tree_.status().state != SourceState::kOk) {
    read_cgroups(snapshot);
  } else if (const Status read = reread_pod_cgroups(tree_, changed, snapshot.cgroups); !read) {
    status = SourceStatus::error(read.error().message);
  }
  read_ledgers(snapshot);
  return true;
}

void NodeReader::read_cgroups(Snapshot& snapshot) {
  tree_.take_changed_pods();
  SourceStatus& status = snapshot.sources[Source::kCgroups] = tree_.status();
  if (status.state == SourceState::kError) {
    return;
  }
  if (auto pods = read_pod_cgroups(tree_)) {
    snapshot.cgroups = std::move(*pods);
  } else {
    status = SourceStatus::error(pods.error().message);
  }
}

// False if the node is not at rest after all.
bool NodeReader::read_cgroups_lightly(Snapshot& snapshot) {
  const auto failed = [&](Source source) { return snapshot.sources.failed(source); };
  return snapshot.depth == Depth::kLight && snapshot.settings.waits() &&
         snapshot.sources.ok(Source::kCgroups) && std::ranges::none_of(kNodeSources, failed) &&
         !objects_.read(snapshot) && refresh_pod_cgroups(tree_, snapshot);
}

void NodeReader::read_ledgers(Snapshot& snapshot) const {
  take_checkpoint(read_memory_checkpoint(options_.paths, snapshot.now.wall), Source::kKubeletMemory,
                  snapshot.memory_ledger, snapshot);
  take_checkpoint(read_cpu_checkpoint(options_.paths, snapshot.now.wall), Source::kKubeletCpu,
                  snapshot.cpu_ledger, snapshot);
}

void NodeReader::read_names(Snapshot& snapshot) const {
  Names names;
  take(read_log_names(options_.paths,
                      snapshot.kubelet_config.pod_logs_dir.value_or(kDefaultPodLogsDir)),
       names, snapshot.sources[Source::kPodLogs]);
  if (snapshot.sources.failed(Source::kPodLogs)) {
    names = snapshot.names;
  }
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    names.pods[uid] = pod.name;
    for (const Container& container : pod.containers) {
      if (!container.id.empty()) {
        names.containers[container.id] = container.name;
      }
    }
  }
  // A leak outlasts its pod's logs, and a running container's link may be rotated away.
  for (const auto& [uid, name] : snapshot.names.pods) {
    if (snapshot.history.pods.contains(uid)) {
      names.pods.try_emplace(uid, name);
    }
  }
  for (const auto& [uid, pod] : snapshot.cgroups) {
    for (const auto& [id, container] : pod.containers) {
      if (const std::string name = snapshot.names.container(id); !name.empty()) {
        names.containers.try_emplace(id, name);
      }
    }
  }
  snapshot.names = std::move(names);
}

}  // namespace cpuwarden
