#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Who holds which device. The plugins' responses, which may hold secrets, are not kept. The file
// has no NUMA node of a free device, so `device_nodes` stays unknown.
Result<DeviceState> read_device_checkpoint(const HostPaths& paths);

}  // namespace cpuwarden
