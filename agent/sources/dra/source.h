#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule kubelet_dra_source();
// Joins the kubelet's DRA checkpoint, so that source must be read first.
SourceModule dra_cpu_source();

}  // namespace cpuwarden
