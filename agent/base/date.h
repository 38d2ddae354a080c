#pragma once

#include <string>
#include <string_view>

#include "agent/base/time.h"

namespace cpuwarden {

// Parses "2030-01-31", which means that day's start in UTC, or a time with its zone.
Result<WallTime> parse_date_or_time(std::string_view text);
// The same, with any fraction of a second.
Result<WallTime> parse_exact_time(std::string_view text);

// A time as users give it: RFC 3339, a local date and time, the latest local HH:MM[:SS], or a
// duration ago such as "2h".
Result<WallTime> parse_past_time(std::string_view text, WallTime now);
// The same, but a time of day may be still to come, as 03:15 is in "03:10 to 03:15" at 03:12.
Result<WallTime> parse_range_end(std::string_view text, WallTime start, WallTime now);
// "2030-01-31 18:00:00.250", in the local time zone.
std::string local_time(WallTime time, int fraction_digits = 0);

}  // namespace cpuwarden
