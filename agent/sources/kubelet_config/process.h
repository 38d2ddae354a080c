#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/kubelet.h"

namespace cpuwarden {

// Learns from the device plugins' socket when the kubelet started, and whether it still runs. The
// kubelet creates that socket at each start, and leaves it behind. Fails with ENOENT without one.
Result<KubeletProcess> probe_kubelet(const HostPaths& paths);

}  // namespace cpuwarden
