#include "agent/sources/kubelet/name_reader.h"

#include <algorithm>

#include "agent/sources/kubelet/log_names.h"

namespace cpuwarden {
namespace {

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

}  // namespace

bool NameReader::read_part(Snapshot& snapshot) {
  NameUpdate& names = update_ ? *update_ : update_.emplace(snapshot.names);
  switch (next_) {
    case Part::kPodFolders:
      if (!snapshot.has_all_pods && name_changed_pods(snapshot, names)) {
        break;
      }
      logs_ = read_pod_folder_names(
          paths_, snapshot.kubelet_config.pod_logs_dir.value_or(kDefaultPodLogsDir), names);
      next_ = Part::kLinks;
      return true;
    case Part::kLinks:
      logs_ = read_log_link_names(paths_, logs_, names);
      next_ = Part::kSpecs;
      return true;
    case Part::kSpecs:
      snapshot.sources[Source::kPodLogs] =
          logs_ ? SourceStatus::ok() : SourceStatus::from(logs_.error());
      for (const auto& [uid, pod] : snapshot.objects.pods) {
        add_names(uid, pod, names);
      }
      if (!snapshot.sources.failed(Source::kPodLogs)) {
        names.drop_the_rest(snapshot.history, snapshot.cgroups);
      }
      break;
  }
  next_ = Part::kPodFolders;
  update_.reset();
  return false;
}

}  // namespace cpuwarden
