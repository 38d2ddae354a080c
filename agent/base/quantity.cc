#include "agent/base/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr __int128_t kNanosPerUnit = 1'000'000'000;
constexpr __int128_t kNanosPerMilli = 1'000'000;
constexpr std::int64_t kMostUnits = std::numeric_limits<std::int64_t>::max();
constexpr __int128_t kMostNanos = kMostUnits * kNanosPerUnit;
constexpr std::size_t kLongestText = 128;

constexpr auto kDecimalSuffixes =
    std::to_array<std::string_view>({"n", "u", "m", "", "k", "M", "G", "T", "P", "E"});
constexpr auto kBinarySuffixes =
    std::to_array<std::string_view>({"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"});

struct Scale {
  std::int64_t tens = 0;  // the power of ten that turns the number into nanos
  int kibis = 0;          // and the power of 1024
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (const auto* at = std::ranges::find(kDecimalSuffixes, suffix); at != kDecimalSuffixes.end()) {
    return Scale{.tens = 3 * (at - kDecimalSuffixes.begin())};
  }
  if (const auto* at = std::ranges::find(kBinarySuffixes, suffix); at != kBinarySuffixes.end()) {
    return Scale{.tens = 9, .kibis = static_cast<int>(at - kBinarySuffixes.begin())};
  }
  if (strip_prefix(suffix, "e+") || strip_prefix(suffix, "E+") || strip_prefix(suffix, "e") ||
      strip_prefix(suffix, "E")) {
    if (const auto exponent = parse_number<int>(suffix)) {
      return Scale{.tens = std::int64_t{*exponent} + 9};
    }
  }
  return std::nullopt;
}

// Works on the decimal digits themselves, so that no length of input overflows.
void multiply_by_1024(std::string& digits) {
  int carry = 0;
  for (std::size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

__int128_t to_nanos(std::string_view digits, std::int64_t tens) {
  const auto kept = static_cast<std::size_t>(
      std::clamp<std::int64_t>(std::ssize(digits) + tens, 0, std::ssize(digits)));
  __int128_t nanos = 0;
  for (const char digit : digits.substr(0, kept)) {
    nanos = std::min(kMostNanos, (nanos * 10) + (digit - '0'));
  }
  for (; tens > 0 && nanos > 0 && nanos < kMostNanos; --tens) {
    nanos *= 10;
  }
  const bool inexact = digits.substr(kept).find_first_not_of('0') != std::string_view::npos;
  return std::min(kMostNanos, nanos + (inexact ? 1 : 0));
}

std::int64_t round_away(__int128_t nanos, __int128_t step) {
  const __int128_t rounded = (nanos + (nanos < 0 ? 1 - step : step - 1)) / step;
  return static_cast<std::int64_t>(std::clamp<__int128_t>(rounded, -kMostUnits, kMostUnits));
}

template <typename Suffixes>
std::string with_largest_suffix(__int128_t value, int base, const Suffixes& suffixes) {
  std::size_t index = 0;
  for (; index + 1 < suffixes.size() && value % base == 0; ++index) {
    value /= base;
  }
  return fmt::format("{}{}", value, suffixes.at(index));
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  std::string_view rest = text;
  const bool negative = strip_prefix(rest, "-");
  if (!negative) {
    strip_prefix(rest, "+");
  }
  const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
  const auto parts = split(number, '.');
  const auto scale = parse_suffix(rest.substr(number.size()));
  std::string digits = join(parts, "");
  if (digits.empty() || parts.size() > 2 || !scale || text.size() > kLongestText) {
    return fail("{} is not a quantity; write one like 500m, 2 or 1Gi", excerpt(text));
  }
  for (int i = 0; i < scale->kibis; ++i) {
    multiply_by_1024(digits);
  }
  const __int128_t nanos =
      to_nanos(digits, scale->tens - (parts.size() == 2 ? std::ssize(parts.back()) : 0));
  return Quantity(negative ? -nanos : nanos);
}

Quantity Quantity::from_units(std::int64_t units) { return Quantity(units * kNanosPerUnit); }
Quantity Quantity::from_millis(std::int64_t millis) { return Quantity(millis * kNanosPerMilli); }

std::int64_t Quantity::units() const { return round_away(nanos_, kNanosPerUnit); }
std::int64_t Quantity::millis() const { return round_away(nanos_, kNanosPerMilli); }

double Quantity::to_double() const {
  return static_cast<double>(static_cast<long double>(nanos_) / kNanosPerUnit);
}

std::string Quantity::decimal() const {
  return is_zero() ? "0" : with_largest_suffix(nanos_, 1000, kDecimalSuffixes);
}

std::string Quantity::binary() const {
  if (is_zero() || nanos_ % (1024 * kNanosPerUnit) != 0) {
    return decimal();
  }
  return with_largest_suffix(nanos_ / kNanosPerUnit, 1024, kBinarySuffixes);
}

std::pair<std::string, std::string> in_one_unit(Quantity one, Quantity other, bool are_bytes) {
  constexpr auto kUnits = std::to_array<std::string_view>({"", "Ki", "Mi", "Gi", "Ti"});
  constexpr int kMostDecimals = 13;
  const double larger = std::max(std::abs(one.to_double()), std::abs(other.to_double()));
  std::size_t unit = 0;
  while (are_bytes && unit + 1 < kUnits.size() && larger >= std::pow(1024, unit + 1)) {
    ++unit;
  }
  const auto text = [&](Quantity amount, int decimals) {
    std::string digits =
        fmt::format("{:.{}f}", amount.to_double() / std::pow(1024, unit), decimals);
    digits.erase(digits.find_last_not_of('0') + 1);
    return digits.substr(0, digits.size() - (digits.ends_with('.') ? 1 : 0))
        .append(kUnits.at(unit));
  };
  int decimals = 3;
  while (one != other && decimals < kMostDecimals && text(one, decimals) == text(other, decimals)) {
    ++decimals;
  }
  return {text(one, decimals), text(other, decimals)};
}

}  // namespace cpuwarden
