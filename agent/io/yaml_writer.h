#pragma once

#include <string>

#include "agent/io/json.h"

namespace cpuwarden {

// One YAML document, in printable ASCII.
std::string to_yaml(Json json);

}  // namespace cpuwarden
