#pragma once

#include <string_view>

#include "agent/io/host_paths.h"
#include "agent/node/state/kubelet.h"

namespace cpuwarden {

// Formats v2, v3 and v4.
Result<CpuLedger> parse_cpu_checkpoint(std::string_view text);
Result<CpuLedger> read_cpu_checkpoint(const HostPaths& paths, WallTime now);

}  // namespace cpuwarden
