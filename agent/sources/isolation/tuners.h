// The other programs that tune the host.
#pragma once

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/node/state/isolation.h"

namespace cpuwarden {

Result<Irqbalance> read_irqbalance(const HostPaths& paths);
bool runs_tuned(const HostPaths& paths);

}  // namespace cpuwarden
