// The files in which the kubelet keeps, since 1.33, what each pod was admitted with and was given.
#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Only whether the kubelet could load them.
ResourceFileState examine_resource_files(const HostPaths& paths);

}  // namespace cpuwarden
