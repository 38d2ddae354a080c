#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule kubelet_cpu_source();
SourceModule kubelet_memory_source();
SourceModule kubelet_device_source();
SourceModule pod_logs_source();

}  // namespace cpuwarden
