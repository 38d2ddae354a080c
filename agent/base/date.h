#pragma once

#include <string_view>

#include <string>
#include "agent/base/time.h"

namespace cpuwarden {

// Parses "2030-01-31", which means that day's start in UTC, or a time with its zone.
Result<WallTime> parse_date_or_time(std::string_view text);

// A time as users give it: RFC 3339, the latest local HH:MM[:SS], or a duration ago such as "2h".
Result<WallTime> parse_past_time(std::string_view text, WallTime now);

// "2030-01-31 18:00:00.250", in the local time zone.
std::string local_time(WallTime time, int fraction_digits = 0);

}  // namespace cpuwarden
