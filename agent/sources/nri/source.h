#pragma once

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

inline constexpr const char* kNriFolder = "/var/lib/nri-resource-policy";

SourceModule nri_source();

}  // namespace cpuwarden
