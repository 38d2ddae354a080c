#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule nri_source();

}  // namespace cpuwarden
