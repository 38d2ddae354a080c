#include "agent/sources/cgroups/setting_watch.h"

#include <sys/inotify.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/lookup.h"

namespace cpuwarden {

bool SettingWatch::add(const std::string& path, const Watched& watched, std::set<int>& watches) {
  if (watched_.size() >= kMostWatches) {
    return false;
  }
  const int watch = inotify_.add(path, IN_MODIFY);
  if (watch == Inotify::kNoWatch) {
    return watched.is_quota && errno == ENOENT;  // the cpu controller is off there
  }
  watches.insert(watch);
  watched_[watch] = watched;
  return true;
}

// On cgroup v1 a quota is two files, so their folder is watched.
bool SettingWatch::add(const CgroupLayout& layout, const std::string& uid, const CgroupNode& node,
                       std::set<int>& watches) {
  return add(layout.cpuset + node.path + "/cpuset.cpus", {.uid = uid}, watches) &&
         add(layout.folder_of("cpu") + node.path + (layout.v1 ? "" : "/cpu.max"),
             {.uid = uid, .is_quota = true}, watches) &&
         std::ranges::all_of(node.children, [&](const auto& child) {
           return add(layout, uid, *child.second, watches);
         });
}

bool SettingWatch::watch(const CgroupLayout& layout, const std::string& uid,
                         const PodNodes& nodes) {
  const auto pod = std::ranges::find(nodes, CgroupRole::kPod,
                                     [](const CgroupNode* node) { return node->place.role; });
  if (!layout.live || pod == nodes.end()) {  // in a copy, the effective set is a file of its own
    return false;
  }
  std::set<int> watches;
  bool is_whole = add(layout, uid, **pod, watches);
  for (std::string path = (*pod)->path; path.resize(path.rfind('/')), is_whole && !path.empty();) {
    const int watch = inotify_.add(layout.cpuset + path + "/cpuset.cpus", IN_MODIFY);
    is_whole = watch != Inotify::kNoWatch;
    watched_.try_emplace(watch);
  }
  for (const int old : std::exchange(by_pod_[uid], watches)) {
    if (!watches.contains(old)) {
      remove(old);
    }
  }
  if (!is_whole) {
    forget(uid);
  }
  return is_whole;
}

// The kernel may keep the watch of a removed cgroup.
void SettingWatch::remove(int watch) {
  inotify_.remove(watch);
  watched_.erase(watch);
}

void SettingWatch::forget(const std::string& uid) {
  if (const auto pod = by_pod_.extract(uid)) {
    std::ranges::for_each(pod.mapped(), std::bind_front(&SettingWatch::remove, this));
  }
}

void SettingWatch::forget_removed(const CgroupTree& tree) {
  for (auto pod = by_pod_.begin(); pod != by_pod_.end();) {
    if (const std::string uid = (pod++)->first; !tree.pods().contains(uid)) {
      forget(uid);
    }
  }
}

WrittenPods SettingWatch::take_written() {
  WrittenPods written;
  bool is_above_pods = false;
  bool has_overflowed = false;
  inotify_.drain([&](int watch, std::string_view name) {
    has_overflowed = has_overflowed || watch == Inotify::kNoWatch;
    const Watched* watched = find_in(watched_, watch);
    if (watched == nullptr || !(name.empty() || name.starts_with("cpu.cfs_"))) {
      return;
    }
    if (watched->uid.empty()) {
      is_above_pods = true;
    } else {
      (watched->is_quota ? written.limits : written.cpusets).insert(watched->uid);
    }
  });
  if (is_above_pods || has_overflowed) {
    for (const auto& [uid, watches] : by_pod_) {
      (has_overflowed ? written.limits : written.cpusets).insert(uid);
    }
  }
  return written;
}

}  // namespace cpuwarden
