#pragma once

#include <string_view>

#include "agent/io/host_paths.h"
#include "agent/node/state/memory.h"

namespace cpuwarden {

// Formats v1, v2 and v3.
Result<MemoryLedger> parse_memory_checkpoint(std::string_view text);
Result<MemoryLedger> read_memory_checkpoint(const HostPaths& paths, WallTime now);

}  // namespace cpuwarden
