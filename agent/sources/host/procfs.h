#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// What can't be read is left empty.
Host read_host(const HostPaths& paths);

// The vendor and flags of the first CPU.
Result<CpuIdentity> read_cpuinfo(const HostPaths& paths);
std::optional<bool> has_unlimited_realtime(const HostPaths& paths);

}  // namespace cpuwarden
