#pragma once

#include <string_view>

namespace cpuwarden {

// False, with the cause logged, if standard output is full or closed.
bool print(std::string_view text);

}  // namespace cpuwarden
