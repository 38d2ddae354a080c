#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "agent/io/inotify.h"
#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

// Pods by UID, by what may have been written.
struct WrittenPods {
  std::set<std::string> cpusets;
  std::set<std::string> limits;  // the CPU quota, or anything if events were lost
};

// Learns from inotify whose cpuset or CPU quota was written, so that a sweep need not read every
// container's.
class SettingWatch {
 public:
  static constexpr std::size_t kMostWatches = 4096;  // half of the lowest usual limit

  // Watches the pod's cgroups and those above it. False if a write to one of them may go unseen.
  bool watch(const CgroupLayout& layout, const std::string& uid, const PodNodes& nodes);
  void forget(const std::string& uid);
  void forget_removed(const CgroupTree& tree);
  [[nodiscard]] bool has(const std::string& uid) const { return by_pod_.contains(uid); }
  // Of the watched pods, since the last call.
  WrittenPods take_written();

 private:
  struct Watched {
    std::string uid;  // empty for a cgroup above the pods
    bool is_quota = false;
  };

  bool add(const std::string& path, const Watched& watched, std::set<int>& watches);
  bool add(const CgroupLayout& layout, const std::string& uid, const CgroupNode& node,
           std::set<int>& watches);
  void remove(int watch);

  Inotify inotify_;
  std::map<std::string, std::set<int>> by_pod_;
  std::unordered_map<int, Watched> watched_;
};

}  // namespace cpuwarden
