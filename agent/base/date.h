#pragma once

#include <string_view>

#include "agent/base/time.h"

namespace cpuwarden {

// Parses "2030-01-31", which means that day's start in UTC, or a time with its zone.
Result<WallTime> parse_date_or_time(std::string_view text);

}  // namespace cpuwarden
