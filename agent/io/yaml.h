#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"

namespace cpuwarden {

// A repeated key usually means two files in one, but some programs read such a file all the same.
enum class RepeatedKeys : std::uint8_t { kRefused, kLastWins };

// One JSON text for each YAML document that is not empty, with aliases and merges expanded.
Result<std::vector<std::string>> yaml_to_json(std::string_view text, RepeatedKeys repeated_keys);

}  // namespace cpuwarden
