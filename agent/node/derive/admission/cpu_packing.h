// Which CPUs the static policy takes, with none of the options that change its order.
#pragma once

#include <map>

#include "agent/node/state/kubelet_config.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

using CpuPlaces = std::map<int, CpuPlace>;
using TopologyLevel = int CpuPlace::*;

// The machine's CPUs by socket, NUMA node or core.
std::map<int, CpuSet> cpus_by(TopologyLevel level, const CpuPlaces& machine);

// Takes whole sockets and NUMA nodes, then whole cores, then threads, each from where the fewest
// are left. `available` must be of the machine, and have `count` CPUs.
CpuSet take_packed(const CpuPlaces& machine, CpuSet available, int count);

// The CPUs that the static policy reserves: the list, or else as many as it would give a pod.
Known<CpuSet> static_reservation(const KubeletConfig& config, const Topology& topology);

}  // namespace cpuwarden
