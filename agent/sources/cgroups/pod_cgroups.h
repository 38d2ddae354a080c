#pragma once

#include <string>

#include "agent/base/names.h"
#include "agent/node/state/cgroup.h"
#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

// Reads the files of every pod in the tree.
Result<PodCgroups> read_pod_cgroups(const CgroupTree& tree);
// Reads one pod again, or drops it if the tree no longer has it. On an error the old value stays.
Status reread_pod_cgroup(const CgroupTree& tree, const std::string& uid, PodCgroups& pods);
// True if each of the pod's containers can be seen to have tasks. Its sandbox only sleeps, and is
// not read.
bool is_still_running(const CgroupLayout& layout, const PodNodes& nodes, const PodCgroup& pod,
                      const Names& names);
// Reads only what could forbid a write: where the pod's containers may run, and whether an empty
// one has got tasks. True if any of that differs from `pod`.
Result<bool> has_pod_moved(const CgroupLayout& layout, const PodNodes& nodes, const PodCgroup& pod);

}  // namespace cpuwarden
