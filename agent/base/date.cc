#include "agent/base/date.h"

#include <algorithm>
#include <ctime>
#include <string>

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

std::optional<WallTime> latest_time_of_day(const std::string& text, WallTime now) {
  std::tm today = local_parts(now);
  today.tm_sec = 0;
  if (after(text, "%H:%M", today) != "" && after(text, "%H:%M:%S", today) != "") {
    return std::nullopt;
  }
  for (today.tm_isdst = -1;; --today.tm_mday) {
    std::tm day = today;  // mktime() changes it
    if (const WallTime time = std::chrono::system_clock::from_time_t(std::mktime(&day));
        time <= now) {
      return time;
    }
  }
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

Result<WallTime> parse_past_time(std::string_view text, WallTime now) {
  text = trim(text);
  if (const auto ago = parse_duration(text)) {
    return now - *ago;
  }
  if (const auto time = latest_time_of_day(std::string(text), now)) {
    return *time;
  }
  if (const auto time = parse_date_or_time(text)) {
    return *time + fraction_in(text);
  }
  return fail("{} is not a time; write one like 03:12, 2h or 2030-01-31T03:12:00Z", excerpt(text));
}

std::string local_time(WallTime time, int fraction_digits) {
  const auto offset = std::chrono::seconds(local_parts(time).tm_gmtoff);
  std::string text = rfc3339(time + offset, fraction_digits);
  text.pop_back();
  text[text.find('T')] = ' ';
  return text;
}

}  // namespace cpuwarden
