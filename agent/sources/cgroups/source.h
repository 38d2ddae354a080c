#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule cgroups_source();

}  // namespace cpuwarden
