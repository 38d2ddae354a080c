#include "agent/sources/kubelet/log_names.h"

#include <algorithm>
#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kShortestIdPrefix = 8;

// <namespace>_<pod>_<uid>. The first two can't hold an underscore.
void add_pod(std::string_view folder, Names& names) {
  const auto parts = split(folder, '_');
  if (parts.size() >= 3) {
    names.pods[std::string(folder.substr(parts[0].size() + parts[1].size() + 2))] = {
        .ns = std::string(parts[0]), .name = std::string(parts[1])};
  }
}

// <pod>_<namespace>_<container>-<id>.log. The kubelet cuts a long one, which shortens the id.
void add_container(std::string_view file, Names& names) {
  if (!strip_suffix(file, ".log")) {
    return;
  }
  const auto parts = split(file, '_');
  const std::size_t dash = parts.back().rfind('-');
  if (parts.size() != 3 || dash == std::string_view::npos) {
    return;
  }
  const std::string_view id = parts.back().substr(dash + 1);
  if (id.size() >= kShortestIdPrefix && is_hex(id)) {
    names.containers[std::string(id)] = parts.back().substr(0, dash);
  }
}

// Each link leads to <pod's folder>/<container>/<restarts>.log, whether or not that is mounted.
void add_pod_of_link(const std::string& link, Names& names) {
  const std::string target = read_link(link).value_or("");
  if (const auto parts = split(target, '/'); parts.size() >= 3) {
    add_pod(parts[parts.size() - 3], names);
  }
}

void add_names_in_specs(const Objects& objects, Names& names) {
  for (const auto& [uid, pod] : objects.pods) {
    names.pods[uid] = pod.name;
    for (const Container& container : pod.containers) {
      if (!container.id.empty()) {
        names.containers[container.id] = container.name;
      }
    }
  }
}

// A leak or an intrusion outlasts its pod's logs, and a running container's link may be rotated
// away.
void keep_earlier_names(const Snapshot& earlier, Names& names) {
  for (const auto& [uid, name] : earlier.names.pods) {
    const auto is_its = [&key = uid](const Intrusion& one) { return one.account.pod_uid == key; };
    if (!names.pods.contains(uid) &&
        (earlier.cgroups.contains(uid) || earlier.lifetimes.pods.contains(uid) ||
         std::ranges::any_of(earlier.intrusions, is_its))) {
      names.pods[uid] = name;
    }
  }
  for (const auto& [uid, pod] : earlier.cgroups) {
    for (const auto& [id, container] : pod.containers) {
      if (std::string name = names.containers.contains(id) ? "" : earlier.names.container(id);
          !name.empty()) {
        names.containers[id] = std::move(name);
      }
    }
  }
}

}  // namespace

Status read_log_names(const HostPaths& paths, const std::string& pod_logs_dir, Names& names) {
  Status pods = walk_folder(
      paths.rootfs + pod_logs_dir, [&](const FolderEntry& entry) { add_pod(entry.name, names); },
      Listing::kFolders);
  if (!pods && pods.error().code != ENOENT) {
    return pods;
  }
  // The pods' folders hold their logs, so the agent's pod does not mount them. The links then name
  // the pods too.
  const std::string links = paths.rootfs + "/var/log/containers";
  const Status containers = walk_folder(links, [&](const FolderEntry& entry) {
    add_container(entry.name, names);
    if (!pods) {
      add_pod_of_link(links + "/" + entry.name, names);
    }
  });
  return containers || pods ? containers : pods;
}

void read_names(const HostPaths& paths, Snapshot& snapshot) {
  Names names;
  const Status logs = read_log_names(
      paths, snapshot.kubelet_config.pod_logs_dir.value_or(kDefaultPodLogsDir), names);
  snapshot.sources[Source::kPodLogs] = logs ? SourceStatus::ok() : SourceStatus::from(logs.error());
  add_names_in_specs(snapshot.objects, names);
  if (snapshot.sources.failed(Source::kPodLogs)) {
    names.pods.merge(snapshot.names.pods);
    names.containers.merge(snapshot.names.containers);
  } else {
    keep_earlier_names(snapshot, names);
  }
  snapshot.names = std::move(names);
}

}  // namespace cpuwarden
