#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cpuwarden {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
// Splits at runs of white space.
std::vector<std::string_view> words(std::string_view text);
// The word after `label`, as in "nr_throttled 12".
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label);
bool is_hex(std::string_view text);

// Remove the affix and return true, or leave `text` alone.
bool strip_prefix(std::string_view& text, std::string_view prefix);
bool strip_suffix(std::string_view& text, std::string_view suffix);

// Replaces each sequence that is not well-formed UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);
// For terminals: valid UTF-8 with control characters spelled out.
std::string printable(std::string_view text);
// In quotes and cut to a readable length, for error messages about bad input.
std::string excerpt(std::string_view text);
// Quoted if need be, so that a shell takes it as one word and expands nothing in it.
std::string shell_word(std::string_view text);

// "1 pod", "2 pods".
std::string counted(std::size_t count, std::string_view noun);

// "42%", and "0.4%" for a small share.
std::string percent(double share);

std::uint64_t fnv1a_64(std::string_view text);

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) {
    return std::nullopt;
  }
  return value;
}

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view gap;
  for (const auto& part : parts) {
    text.append(gap).append(part);
    gap = separator;
  }
  return text;
}

}  // namespace cpuwarden
