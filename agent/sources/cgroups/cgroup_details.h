#pragma once

#include <cstdint>
#include <optional>

#include "agent/io/host_paths.h"
#include "agent/node/state/cgroup.h"
#include "agent/sources/cgroups/cgroup_layout.h"

namespace cpuwarden {

struct Snapshot;

// Fills in each pod's and container's CgroupDetails, as far as a check has a use for them.
Status read_cgroup_details(const CgroupLayout& layout, Snapshot& snapshot);

// Reads the quota and throttling of one pod, or of one of its containers, now.
CgroupDetails read_throttling(const CgroupLayout& layout, const std::string& path,
                              const std::string& pod_path);

// Counts the cgroups that were removed, but that the kernel still holds for their pages or other
// references. On v1 this walks the memory hierarchy.
std::optional<std::uint64_t> count_dying_cgroups(const CgroupLayout& layout,
                                                 const HostPaths& paths);

}  // namespace cpuwarden
