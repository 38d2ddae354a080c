#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"

namespace cpuwarden {

// One JSON text for each YAML document that is not empty, with aliases and merges expanded.
Result<std::vector<std::string>> yaml_to_json(std::string_view text);

}  // namespace cpuwarden
