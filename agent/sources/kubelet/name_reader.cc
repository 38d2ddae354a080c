#include "agent/sources/kubelet/name_reader.h"

#include "agent/sources/kubelet/log_names.h"

namespace cpuwarden {
namespace {

// With more, it is cheaper to name every pod than to search the log folders for some.
constexpr std::size_t kMostWantedIds = 32;

void add_names(const std::string& uid, const Pod& pod, NameUpdate& names) {
  names.add_pod(uid, pod.name.ns, pod.name.name);
  for (const Container& container : pod.containers) {
    if (!container.id.empty()) {
      names.add_container(container.id, container.name);
    }
  }
}

// Returns the ids of those that have no spec to take their names from.
std::vector<std::string> name_changed_pods(const Snapshot& snapshot, NameUpdate& names) {
  std::vector<std::string> unnamed;
  for (const std::string& uid : snapshot.reread_pods) {
    if (const Pod* pod = pod_spec(snapshot, uid)) {
      add_names(uid, *pod, names);
    } else if (const PodCgroup* cgroup = find_in(snapshot.cgroups, uid)) {
      unnamed.push_back(uid);
      for (const auto& [id, container] : cgroup->containers) {
        unnamed.push_back(id);
      }
    }
  }
  return unnamed;
}

}  // namespace

bool NameReader::read_part(Snapshot& snapshot) {
  NameUpdate& names = update_ ? *update_ : update_.emplace(snapshot.names);
  switch (next_) {
    case Part::kPodFolders:
      wanted_.clear();
      if (!snapshot.has_all_pods) {
        wanted_ = name_changed_pods(snapshot, names);
        if (wanted_.empty()) {
          break;
        }
        if (wanted_.size() > kMostWantedIds) {
          wanted_.clear();
        }
      }
      logs_ = read_pod_folder_names(
          paths_, snapshot.kubelet_config.pod_logs_dir.value_or(kDefaultPodLogsDir), names,
          wanted_);
      next_ = Part::kLinks;
      return true;
    case Part::kLinks:
      logs_ = read_log_link_names(paths_, logs_, names, wanted_);
      snapshot.sources[Source::kPodLogs] =
          logs_ ? SourceStatus::ok() : SourceStatus::from(logs_.error());
      if (!wanted_.empty()) {
        break;
      }
      next_ = Part::kSpecs;
      return true;
    case Part::kSpecs:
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
