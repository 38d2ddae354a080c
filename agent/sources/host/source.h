#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule topology_source();
SourceModule numa_memory_source();
SourceModule interrupts_source();
SourceModule cpuinfo_source();

}  // namespace cpuwarden
