#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule koordinator_cpu_source();

}  // namespace cpuwarden
