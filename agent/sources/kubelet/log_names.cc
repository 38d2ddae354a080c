#include "agent/sources/kubelet/log_names.h"

#include <algorithm>
#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kShortestIdPrefix = 8;

// <namespace>_<pod>_<uid>. The first two can't hold an underscore.
void add_pod(std::string_view folder, NameUpdate& names) {
  const auto parts = split(folder, '_');
  if (parts.size() >= 3) {
    names.add_pod(folder.substr(parts[0].size() + parts[1].size() + 2), parts[0], parts[1]);
  }
}

// <pod>_<namespace>_<container>-<id>.log. The kubelet cuts a long one, which shortens the id.
void add_container(std::string_view file, NameUpdate& names) {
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
    names.add_container(id, parts.back().substr(0, dash));
  }
}

// Each link leads to <pod's folder>/<container>/<restarts>.log, whether or not that is mounted.
void add_pod_of_link(const std::string& link, NameUpdate& names) {
  const std::string target = read_link(link).value_or("");
  if (const auto parts = split(target, '/'); parts.size() >= 3) {
    add_pod(parts[parts.size() - 3], names);
  }
}

bool is_wanted(const FolderEntry& entry, WantedIds wanted) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](std::string_view id) {
           return entry.name.contains(id.substr(0, kShortestIdPrefix));
         });
}

}  // namespace

Status read_pod_folder_names(const HostPaths& paths, const std::string& pod_logs_dir,
                             NameUpdate& names, WantedIds wanted) {
  const auto add = [&](const FolderEntry& entry) {
    if (is_wanted(entry, wanted)) {
      add_pod(entry.name, names);
    }
  };
  return walk_folder(paths.rootfs + pod_logs_dir, add, Listing::kFolders);
}

Status read_log_link_names(const HostPaths& paths, const Status& pods, NameUpdate& names,
                           WantedIds wanted) {
  if (!pods && pods.error().code != ENOENT) {
    return propagate(pods);
  }
  const std::string links = paths.rootfs + "/var/log/containers";
  const Status containers = walk_folder(links, [&](const FolderEntry& entry) {
    add_container(entry.name, names);
    if (!pods && is_wanted(entry, wanted)) {
      add_pod_of_link(links + "/" + entry.name, names);
    }
  });
  return containers || pods ? containers : pods;
}

}  // namespace cpuwarden
