#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/kubelet.h"

namespace cpuwarden {

// Who holds which device. The plugins' responses, which may hold secrets, are not kept.
Result<DeviceLedger> read_device_checkpoint(const HostPaths& paths);

}  // namespace cpuwarden
