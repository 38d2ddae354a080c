#include "agent/base/text.h"

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cctype>

namespace cpuwarden {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool is_terminal_control(char32_t code) {
  const bool reorders_text = code == 0x061C || code == 0x200E || code == 0x200F ||
                             (code >= 0x202A && code <= 0x202E) ||
                             (code >= 0x2066 && code <= 0x2069);
  const bool breaks_line = code == 0x2028 || code == 0x2029;
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || reorders_text || breaks_line;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.push_back(text.substr(0, text.find_first_of(kSpace)));
  }
  return found;
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  const auto all = words(text);
  const auto found = std::ranges::find(all, label);
  return all.end() - found < 2 ? std::nullopt : parse_number<std::uint64_t>(*(found + 1));
}

bool is_hex(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  });
}

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) {
    return false;
  }
  text.remove_prefix(prefix.size());
  return true;
}

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) {
    return false;
  }
  text.remove_suffix(suffix.size());
  return true;
}

std::string valid_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
    return std::string(text);  // nearly every key and name of every answer
  }
  const std::string valid = valid_utf8(text);
  std::string shown;
  shown.reserve(valid.size());
  for (auto next = valid.begin(); next != valid.end();) {
    const auto start = next;
    if (const std::uint32_t code = utf8::unchecked::next(next); is_terminal_control(code)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown.append(start, next);
    }
  }
  return shown;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("'{}{}'", valid_utf8(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent(double share) {
  const bool is_small = share >= 0.0005 && share < 0.0995;
  return fmt::format("{:.{}f}%", 100 * share, is_small ? 1 : 0);
}

std::uint64_t fnv1a_64(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:@,=").contains(static_cast<char>(letter));
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  return "'" + join(split(text, '\''), R"('\'')") + "'";
}

}  // namespace cpuwarden
