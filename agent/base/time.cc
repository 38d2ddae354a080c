#include "agent/base/time.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "agent/base/date.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kDigits = "0123456789.";
constexpr Duration kLongest = 24h * 365;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr auto kUnits =
    std::to_array<Unit>({{"h", 1h},
                         {"m", 1min},
                         {"s", 1s},
                         {"ms", 1ms},
                         {"us", Duration(1000)},
                         {"\u00b5s", Duration(1000)},  // the micro sign
                         {"\u03bcs", Duration(1000)},  // the Greek letter, which looks the same
                         {"ns", Duration(1)}});

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  if (text == "0") {
    return Duration::zero();
  }
  double total = 0;
  std::string_view rest = text;
  do {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
    rest.remove_prefix(digits.size());
    const std::string_view name = rest.substr(0, rest.find_first_of(kDigits));
    rest.remove_prefix(name.size());
    const auto amount = parse_number<double>(digits);
    const auto* const unit = std::ranges::find(kUnits, name, &Unit::name);
    if (!amount || unit == kUnits.end()) {
      return fail("{} is not a duration; write one like 30s or 1m30s, in ns, us, ms, s, m or h",
                  excerpt(text));
    }
    total += *amount * static_cast<double>(unit->length.count());
  } while (!rest.empty());
  if (total > static_cast<double>(kLongest.count())) {
    return fail("{} is over the limit of a year; write a shorter duration", excerpt(text));
  }
  return Duration(std::llround(total));
}

std::string format_duration(Duration duration) {
  if (duration == Duration::zero()) {
    return "0s";
  }
  // From here on, three digits would round to 1000 and be printed with an exponent.
  constexpr double kRoundsToThousand = 999.5;
  auto amount = static_cast<double>(duration.count());
  for (const std::string_view unit : {"ns", "us", "ms"}) {
    if (std::abs(amount) < kRoundsToThousand) {
      return fmt::format("{:.3g}{}", amount, unit);
    }
    amount /= 1000;
  }
  return std::abs(amount) < 120 ? fmt::format("{:.3g}s", amount)
                                : fmt::format("{:.0f}m", amount / 60);
}

double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::optional<WallTime> parse_rfc3339(const std::string& text) {
  constexpr WallTime kLatest(7'200'000'000s);  // nanoseconds overflow not long after
  const auto time = parse_date_or_time(text);
  if (!time || !text.contains('T')) {
    return std::nullopt;
  }
  return std::clamp(*time, WallTime{}, kLatest);
}

std::string rfc3339(WallTime time, int fraction_digits) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = std::chrono::system_clock::to_time_t(whole);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  const std::string fraction = fmt::format(".{:09}", Duration(time - whole).count());
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     fraction_digits > 0 ? fraction.substr(0, fraction_digits + 1) : "");
}

}  // namespace cpuwarden
