#pragma once

#include <string_view>

namespace cpuwarden {

std::string_view version();

}  // namespace cpuwarden
