#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/names.h"

namespace cpuwarden {

// The few pods that may have been meant, the likeliest first: in another namespace, mistyped, or
// with the suffix that a controller adds left out.
std::vector<std::string> near_names(std::string_view typed, const std::vector<PodName>& pods);

}  // namespace cpuwarden
