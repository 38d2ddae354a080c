#pragma once

#include <map>

#include "agent/io/host_paths.h"
#include "agent/node/state/memory.h"

namespace cpuwarden {

// Every node that sysfs lists, with or without CPUs or memory, as the kubelet counts them.
Result<std::map<int, NumaMemory>> read_numa_memory(const HostPaths& paths);

}  // namespace cpuwarden
