#pragma once

#include <set>
#include <string>

#include "agent/node/state/cgroup.h"
#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

// Reads the files of every pod in the tree, as far as they can be read.
SourceStatus read_pod_cgroups(const CgroupTree& tree, PodCgroups& pods);

// Reads these pods again, and drops those that the tree no longer has. A pod that runs as before
// keeps its details. `status` can only get worse, since the other pods are not read.
void reread_pod_cgroups(const CgroupTree& tree, const std::set<std::string>& uids, PodCgroups& pods,
                        SourceStatus& status);

}  // namespace cpuwarden
