#include "agent/sources/cgroups/cpuset_watch.h"

#include <sys/inotify.h>

#include <algorithm>

#include "agent/base/lookup.h"

namespace cpuwarden {

bool CpusetWatch::add(const CgroupLayout& layout, const std::string& uid, const CgroupNode& node,
                      std::set<int>& watches) {
  const int watch = pods_.size() < kMostWatches
                        ? inotify_.add(layout.cpuset + node.path + "/cpuset.cpus", IN_MODIFY)
                        : Inotify::kNoWatch;
  if (watch == Inotify::kNoWatch) {
    return false;
  }
  watches.insert(watch);
  pods_[watch] = uid;
  return std::ranges::all_of(
      node.children, [&](const auto& child) { return add(layout, uid, *child.second, watches); });
}

bool CpusetWatch::watch(const CgroupLayout& layout, const std::string& uid, const PodNodes& nodes) {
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
    pods_.try_emplace(watch);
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
void CpusetWatch::remove(int watch) {
  inotify_.remove(watch);
  pods_.erase(watch);
}

void CpusetWatch::forget(const std::string& uid) {
  if (const auto pod = by_pod_.extract(uid)) {
    std::ranges::for_each(pod.mapped(), std::bind_front(&CpusetWatch::remove, this));
  }
}

void CpusetWatch::forget_removed(const CgroupTree& tree) {
  for (auto pod = by_pod_.begin(); pod != by_pod_.end();) {
    if (const std::string uid = (pod++)->first; !tree.pods().contains(uid)) {
      forget(uid);
    }
  }
}

std::set<std::string> CpusetWatch::take_written() {
  std::set<std::string> written;
  bool is_everyone = false;
  inotify_.drain([&](int watch, std::string_view /*name*/) {
    const std::string* uid = find_in(pods_, watch);
    if (uid != nullptr && !uid->empty()) {
      written.insert(*uid);
    } else {
      is_everyone = is_everyone || uid != nullptr || watch == Inotify::kNoWatch;
    }
  });
  for (auto pod = by_pod_.begin(); is_everyone && pod != by_pod_.end(); ++pod) {
    written.insert(pod->first);
  }
  return written;
}

}  // namespace cpuwarden
