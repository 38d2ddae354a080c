#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule pods_source();
SourceModule power_source();

}  // namespace cpuwarden
