#include "agent/sources/systemd/syntax.h"

#include <algorithm>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlank = " \t\n";

bool is_comment(std::string_view line) { return line.starts_with('#') || line.starts_with(';'); }
bool is_quote(char c) { return c == '"' || c == '\''; }

char take_char(std::string_view& text) {
  const char first = text.front();
  text.remove_prefix(1);
  return first;
}

void skip_any(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// After a backslash. Before a line break it only joins the lines.
void take_escaped(std::string_view& text, std::string& value) {
  if (!text.empty() && !strip_prefix(text, "\n")) {
    value += take_char(text);
  }
}

// In an environment file a quote has its meaning only at the start, or right after another.
std::string take_variable_value(std::string_view& text) {
  std::string value;
  for (skip_any(text, " \t"); !text.empty() && is_quote(text.front()); skip_any(text, " \t")) {
    const char quote = take_char(text);
    while (!text.empty() && !strip_prefix(text, {&quote, 1})) {
      if (quote == '"' && strip_prefix(text, "\\")) {
        take_escaped(text, value);
      } else {
        value += take_char(text);
      }
    }
  }
  std::string unquoted;
  while (!text.empty() && !strip_prefix(text, "\n")) {
    if (strip_prefix(text, "\\")) {
      take_escaped(text, unquoted);
    } else {
      unquoted += take_char(text);
    }
  }
  return value.append(trim(unquoted));
}

}  // namespace

Assignments parse_service_section(std::string_view text) {
  strip_prefix(text, kByteOrderMark);
  Assignments lines;
  bool in_service = false;
  std::string joined;
  auto parts = split(text, '\n');
  parts.emplace_back();  // ends a last line that has a backslash
  for (std::string_view part : parts) {
    if (part = trim(part); is_comment(part)) {
      continue;
    }
    const bool continues = strip_suffix(part, "\\");
    joined.append(part).append(" ");
    if (continues) {
      continue;
    }
    const std::string_view line = trim(joined);
    if (line.starts_with('[')) {
      in_service = line == "[Service]";
    } else if (const std::size_t sign = line.find('='); in_service && line.contains('=')) {
      lines.emplace_back(trim(line.substr(0, sign)), trim(line.substr(sign + 1)));
    }
    joined.clear();
  }
  return lines;
}

Assignments parse_environment_file(std::string_view text) {
  strip_prefix(text, kByteOrderMark);
  std::string unix_text(text);
  std::erase(unix_text, '\r');
  Assignments variables;
  std::string_view rest = unix_text;
  for (skip_any(rest, kBlank); !rest.empty(); skip_any(rest, kBlank)) {
    const std::string_view name =
        rest.substr(0, rest.find_first_of(is_comment(rest) ? "\n" : "=\n"));
    rest.remove_prefix(name.size());
    if (strip_prefix(rest, "=")) {
      variables.emplace_back(trim(name), take_variable_value(rest));
    }
  }
  return variables;
}

std::vector<std::string> split_quoted(std::string_view text) {
  std::vector<std::string> found;
  for (skip_any(text, kBlank); !text.empty(); skip_any(text, kBlank)) {
    std::string& word = found.emplace_back();
    for (char quote = 0; !text.empty() && (quote != 0 || !kBlank.contains(text.front()));) {
      const char next = take_char(text);
      if (next == '\\') {
        take_escaped(text, word);
      } else if (quote == 0 ? is_quote(next) : next == quote) {
        quote = quote == 0 ? next : '\0';
      } else {
        word += next;
      }
    }
  }
  return found;
}

}  // namespace cpuwarden
