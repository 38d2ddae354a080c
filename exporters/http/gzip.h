#pragma once

#include <string>
#include <string_view>

namespace cpuwarden {

// Whether an Accept-Encoding header allows gzip.
bool accepts_gzip(std::string_view accept_encoding);
std::string gzip(std::string_view bytes);

}  // namespace cpuwarden
