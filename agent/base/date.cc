#include "agent/base/date.h"

#include <algorithm>
#include <ctime>
#include <string>
#include <vector>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr int kFirstYear = 1970;
constexpr int kLastYear = 2200;  // nanoseconds overflow not long after

// What is left after the part that fits `format`.
std::optional<std::string> after(const std::string& text, const char* format, std::tm& parts) {
  const char* rest = strptime(text.c_str(), format, &parts);
  return rest != nullptr ? std::optional<std::string>(rest) : std::nullopt;
}

// " 12:30Z" or "T12:30:00.5+01:00".
bool read_time_of_day(const std::string& text, std::tm& parts) {
  auto rest = after(text.substr(text.starts_with('T') ? 1 : 0), " %H:%M", parts);
  if (rest && rest->starts_with(':')) {
    rest = after(*rest, ":%S", parts);
  }
  if (rest && rest->starts_with('.')) {
    rest->erase(0, rest->find_first_not_of("0123456789", 1));
  }
  return rest && (trim(*rest) == "UTC" || after(*rest, " %z", parts) == "");
}

// The part of a second in "2030-01-31T18:00:00.25Z".
Duration fraction_in(std::string_view text) {
  text.remove_prefix(std::min(text.find('.'), text.size()));
  const std::string number =
      fmt::format("0{}s", text.substr(0, text.find_first_not_of(".0123456789")));
  return parse_duration(number).value_or(0s);
}

std::tm local_parts(WallTime time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return parts;
}

// In the hour that the end of summer time repeats, a local time stands for two moments.
std::vector<WallTime> moments_of(const std::tm& local) {
  std::vector<WallTime> moments;
  for (const int is_dst : {1, 0, -1}) {
    std::tm parts = local;  // mktime() changes its argument
    parts.tm_isdst = is_dst;
    const WallTime moment = std::chrono::system_clock::from_time_t(std::mktime(&parts));
    if (is_dst < 0 ? moments.empty() : parts.tm_isdst == is_dst) {
      moments.push_back(moment);
    }
  }
  return moments;
}

// Each moment from two days ago until tomorrow at which the clock shows HH:MM[:SS], in order. Empty
// for any other text.
std::vector<WallTime> moments_around(const std::string& text, WallTime now) {
  std::tm day = local_parts(now);
  day.tm_sec = 0;
  if (after(text, "%H:%M", day) != "" && after(text, "%H:%M:%S", day) != "") {
    return {};
  }
  std::vector<WallTime> moments;
  const int today = day.tm_mday;
  for (day.tm_mday = today - 2; day.tm_mday <= today + 1; ++day.tm_mday) {
    std::ranges::copy(moments_of(day), std::back_inserter(moments));
  }
  std::ranges::sort(moments);
  return moments;
}

// "2030-01-31 18:00:00.250", as local_time() prints it. The earlier moment comes first.
std::vector<WallTime> moments_on_date(std::string_view text) {
  const auto as_if_utc = parse_date_or_time(fmt::format("{}Z", text));
  if (!as_if_utc) {
    return {};
  }
  const std::time_t seconds = std::chrono::system_clock::to_time_t(*as_if_utc);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::vector<WallTime> moments = moments_of(parts);
  std::ranges::sort(moments);
  return moments;
}

// If all are still to come, the first of them.
WallTime latest_until(WallTime now, const std::vector<WallTime>& moments) {
  const auto later = std::ranges::upper_bound(moments, now);
  return later == moments.begin() ? *later : *std::prev(later);
}

}  // namespace

Result<WallTime> parse_date_or_time(std::string_view text) {
  namespace chrono = std::chrono;
  std::tm parts{};
  const auto rest = after(std::string(text), "%Y-%m-%d", parts);
  const chrono::year_month_day day(chrono::year(std::min(parts.tm_year + 1900, kLastYear)),
                                   chrono::month(parts.tm_mon + 1), chrono::day(parts.tm_mday));
  if (!rest || !day.ok() || day.year() < chrono::year(kFirstYear) ||
      (!rest->empty() && !read_time_of_day(*rest, parts))) {
    return fail("{} is not a date like 2030-01-31, or a time with a zone like 2030-01-31T18:00:00Z",
                excerpt(text));
  }
  return chrono::sys_days(day) + chrono::hours(parts.tm_hour) + chrono::minutes(parts.tm_min) +
         chrono::seconds(parts.tm_sec - parts.tm_gmtoff);
}

Result<WallTime> parse_exact_time(std::string_view text) {
  const auto time = parse_date_or_time(text);
  return time ? *time + fraction_in(text) : time;
}

Result<WallTime> parse_past_time(std::string_view text, WallTime now) {
  text = trim(text);
  if (const auto ago = parse_duration(text)) {
    return now - *ago;
  }
  if (const auto moments = moments_around(std::string(text), now); !moments.empty()) {
    return latest_until(now, moments);
  }
  if (auto time = parse_exact_time(text)) {
    return time;
  }
  if (const auto moments = moments_on_date(text); !moments.empty()) {
    return latest_until(now, moments) + fraction_in(text);
  }
  return fail("{} is not a time; write one like 03:12, 2h or 2030-01-31T03:12:00Z", excerpt(text));
}

Result<WallTime> parse_range_end(std::string_view text, WallTime start, WallTime now) {
  // Past this, two times of day are more likely swapped than a range that is under way.
  constexpr Duration kLongestRangeUnderWay = 12h;
  const std::vector<WallTime> moments = moments_around(std::string(trim(text)), now);
  const auto next = std::ranges::upper_bound(moments, now);
  if (next != moments.end() && latest_until(now, moments) < start &&
      *next - start < kLongestRangeUnderWay) {
    return *next;
  }
  return parse_past_time(text, now);
}

std::string local_time(WallTime time, int fraction_digits) {
  const auto offset = std::chrono::seconds(local_parts(time).tm_gmtoff);
  std::string text = rfc3339(time + offset, fraction_digits);
  text.pop_back();
  text[text.find('T')] = ' ';
  return text;
}

}  // namespace cpuwarden
