// Whether a cgroup has tasks, also as seen from inside a pod. On v1, cgroup.procs leaves out those
// of other PID namespaces, so from inside one the pids controller is asked.
#pragma once

#include <string>

#include "agent/sources/cgroups/cgroup_tree.h"

namespace cpuwarden {

bool is_in_host_pid_namespace();

// True if the cgroup has tasks of its own, and perhaps if only its descendants do.
Result<bool> holds_tasks(const CgroupLayout& layout, const std::string& path);

// True only for the cgroup's own tasks. Where tasks are hidden, false while a child has some too.
Result<bool> holds_own_tasks(const CgroupLayout& layout, const CgroupNode& node);

}  // namespace cpuwarden
