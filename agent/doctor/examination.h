#pragma once

#include <vector>

#include "agent/daemon/agent_options.h"
#include "agent/doctor/report.h"
#include "agent/sources/cgroups/cgroup_layout.h"

namespace cpuwarden {

class Api;
struct Snapshot;

// The agent's rights, as its flags need them. `api` is null without API access.
Prerequisites examine_rights(const AgentOptions& options, Api* api, const std::string& node);

// All groups, in the order in which they are shown.
std::vector<PrerequisiteGroup> examine_node(const AgentOptions& options, const Snapshot& snapshot,
                                            const CgroupLayout& layout, Prerequisites rights);

}  // namespace cpuwarden
