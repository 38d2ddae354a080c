#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule kubelet_config_source();
SourceModule kubelet_process_source();

}  // namespace cpuwarden
