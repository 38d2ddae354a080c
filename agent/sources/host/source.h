#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

// With the name that the node has in the API.
Host identify_host(const SourceOptions& options);

SourceModule topology_source();
SourceModule numa_memory_source();
SourceModule interrupts_source();
SourceModule cpuinfo_source();

}  // namespace cpuwarden
