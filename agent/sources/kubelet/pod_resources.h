// The kubelet's PodResources API, which alone knows the NUMA nodes of a device that is free.
#pragma once

#include <string_view>

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/node/state/devices.h"

namespace cpuwarden {

// From an AllocatableResourcesResponse.
Result<DeviceNodes> parse_allocatable_devices(std::string_view message);
Result<DeviceNodes> ask_for_device_nodes(const HostPaths& paths);

}  // namespace cpuwarden
