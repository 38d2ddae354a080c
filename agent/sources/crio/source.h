#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule crio_source();

}  // namespace cpuwarden
