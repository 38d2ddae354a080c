#pragma once

#include <set>
#include <string>

#include "agent/node/state/cgroup.h"
#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

struct Snapshot;

// Reads the files of every pod in the tree.
Result<PodCgroups> read_pod_cgroups(const CgroupTree& tree);
// Reads only these pods again, and drops those of them that the tree no longer has.
Status reread_pod_cgroups(const CgroupTree& tree, const std::set<std::string>& uids,
                          PodCgroups& pods);
// For a light audit, on an unchanged tree. Of a pod that holds no CPUs it reads only what could
// forbid a write: where its containers may run, and whether an empty one has got tasks.
Status refresh_pod_cgroups(const CgroupTree& tree, Snapshot& snapshot);

}  // namespace cpuwarden
