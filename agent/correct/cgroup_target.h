// What the correctors of a container's cgroup have in common. Their target is the cgroup's path
// below its hierarchy.
#pragma once

#include <string>

#include "agent/findings/finding.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/cgroups/cgroup_layout.h"
#include "agent/sources/common/source_options.h"

namespace cpuwarden {

// The running container that a finding names. It fails while an old and a new one both run.
Result<const ContainerCgroup*> container_of(const Finding& finding, const PodState& state);
// Fails with ENOENT only if the cgroup has gone, and not if the hierarchy is not mounted.
Result<CgroupLayout> layout_with(const std::string& target, std::string_view controller,
                                 const HostPaths& paths);
// A file that stands for the right to write in the controller's hierarchy. Its top folder would not
// do, since only CAP_DAC_OVERRIDE can write there.
std::vector<std::string> hierarchy_of(std::string_view controller, const HostPaths& paths);

}  // namespace cpuwarden
