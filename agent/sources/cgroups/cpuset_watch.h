#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "agent/io/inotify.h"
#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

// Learns from inotify whose cpuset was written, so that a sweep need not read every container's.
class CpusetWatch {
 public:
  static constexpr std::size_t kMostWatches = 4096;  // half of the lowest usual limit

  // Watches the pod's cgroups and those above it. False if a write to one of them may go unseen.
  bool watch(const CgroupLayout& layout, const std::string& uid, const PodNodes& nodes);
  void forget(const std::string& uid);
  void forget_removed(const CgroupTree& tree);
  [[nodiscard]] bool has(const std::string& uid) const { return by_pod_.contains(uid); }
  // The watched pods whose cpusets may have changed since the last call.
  std::set<std::string> take_written();

 private:
  bool add(const CgroupLayout& layout, const std::string& uid, const CgroupNode& node,
           std::set<int>& watches);
  void remove(int watch);

  Inotify inotify_;
  std::map<std::string, std::set<int>> by_pod_;
  std::unordered_map<int, std::string> pods_;  // by watch; empty for a cgroup above the pods
};

}  // namespace cpuwarden
