#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/result.h"

namespace cpuwarden {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;
using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""s;
using std::chrono_literals::operator""ms;

// The time is passed in, so that tests can set it. Waits use `monotonic`; `wall` is only shown to
// people.
struct Now {
  Instant monotonic;
  WallTime wall;
};

// Go's syntax, as in Kubernetes: "0", "250ms", "1m30s", "1.5h".
Result<Duration> parse_duration(std::string_view text);
// Three significant digits, or whole minutes from two minutes on: "27ns", "4.32ms", "90s", "5m".
std::string format_duration(Duration duration);
double to_seconds(Duration duration);
// To the whole second, as the API keeps it.
std::optional<WallTime> parse_rfc3339(const std::string& text);
std::string rfc3339(WallTime time, int fraction_digits = 0);

}  // namespace cpuwarden
