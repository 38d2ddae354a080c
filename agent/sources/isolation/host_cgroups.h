#pragma once

#include <map>
#include <string>

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct HostCgroups {
  bool are_seen = false;  // not on cgroup v1, nor in a copy that has only the pods'
  CpuSet reach;           // the exclusive CPUs that their cpusets let a process run on
  std::map<std::string, CpuSet> reaching;  // the cpusets of the topmost ones that do
};

// The populated cgroups outside the pods.
HostCgroups read_host_cgroups(const HostPaths& paths, const CpuState& state);

}  // namespace cpuwarden
