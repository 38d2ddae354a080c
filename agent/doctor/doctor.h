// What `doctor` looks at. Nothing here writes.
#pragma once

#include "agent/daemon/agent_options.h"
#include "agent/doctor/prerequisite.h"
#include "agent/sources/cgroups/cgroup_layout.h"
#include "agent/tracing/bpf_support.h"

namespace cpuwarden {

class Api;
struct Snapshot;

Prerequisites examine_mounts(const SourceOptions& options, const CgroupLayout& layout);
Prerequisites examine_sources(const Snapshot& snapshot);
Prerequisites examine_settings(const Snapshot& snapshot);
// With `running`, a running agent's own outcome takes the place of a trial.
Prerequisites examine_hypervisor(const TracingOptions& options, const HostPaths& paths);
Prerequisites examine_bpf(const TracingOptions& options, const BpfEnvironment& environment,
                          const CgroupLayout& layout, const Snapshot* running = nullptr);
Prerequisites examine_corrections(const AgentOptions& options, const Snapshot& snapshot);
// `api` is null without API access.
Prerequisites examine_api(const AgentOptions& options, Api* api, const std::string& node);

}  // namespace cpuwarden
