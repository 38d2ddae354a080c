#pragma once

#include <map>

#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// What can't be read is left empty.
Host read_host(const HostPaths& paths);

// Interrupts run inside whatever task they hit, so context switches don't show them.
Result<std::map<int, CpuInterrupts>> read_interrupts(const HostPaths& paths, const CpuSet& cpus);

// The vendor and flags of the first CPU.
Result<CpuIdentity> read_cpuinfo(const HostPaths& paths);
std::optional<bool> has_unlimited_realtime(const HostPaths& paths);

}  // namespace cpuwarden
