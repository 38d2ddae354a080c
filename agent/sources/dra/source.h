#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule kubelet_dra_source();
// It joins what the other has read, so it comes after it.
SourceModule dra_cpu_source();

}  // namespace cpuwarden
