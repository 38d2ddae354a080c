#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule isolation_source();

}  // namespace cpuwarden
