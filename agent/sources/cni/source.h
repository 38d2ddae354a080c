#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

SourceModule cni_source();

}  // namespace cpuwarden
