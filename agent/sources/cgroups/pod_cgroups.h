#pragma once

#include <string>
#include <unordered_map>

#include "agent/base/names.h"
#include "agent/io/file.h"
#include "agent/node/state/cgroup.h"
#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

// Descriptors of containers' effective cpusets. Every sweep reads each of these files, and opening
// one costs several times as much as reading it.
class OpenCpusets {
 public:
  static constexpr std::size_t kMostFiles = 400;  // well under the usual limit of 1,024

  // Unset if the file can't be read this way.
  std::optional<CpuSet> read(const CgroupLayout& layout, const CgroupNode& node);
  void close_removed(const CgroupTree& tree);

 private:
  std::unordered_map<CgroupKey, UniqueFd> files_;
};

// Reads the files of every pod in the tree.
Result<PodCgroups> read_pod_cgroups(const CgroupTree& tree);
// Reads one pod again, or drops it if the tree no longer has it. On an error the old value stays.
Status reread_pod_cgroup(const CgroupTree& tree, const std::string& uid, PodCgroups& pods,
                         OpenCpusets* files = nullptr);
// Reads only what could forbid a write: where the pod's containers may run, and whether an empty
// one has got tasks. True if any of that differs from `pod`.
Result<bool> has_pod_moved(const CgroupLayout& layout, const PodNodes& nodes, const PodCgroup& pod,
                           const Names& names, OpenCpusets& files);

}  // namespace cpuwarden
