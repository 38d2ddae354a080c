#include "agent/client/terminal/styled_text.h"

#include <algorithm>
#include <array>
#include <bit>

#include "agent/base/layout.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

// The escape codes, indexed by Style. They are all in ECMA-48, so no terminfo is needed.
constexpr auto kStyleCodes = std::to_array<std::string_view>(
    {"0", "0;1", "0;2", "0;32", "0;33", "0;1;31", "0;36", "0;35", "0;1;34"});

std::string spelled(char32_t code) {
  if (code < 0x10000) {
    return fmt::format("\\u{:04x}", std::uint32_t{code});
  }
  return spelled(0xD800 + ((code - 0x10000) >> 10U)) + spelled(0xDC00 + (code & 0x3FFU));
}

}  // namespace

std::string ascii(std::string_view text) {
  const std::string valid = printable(text);
  std::string out;
  for (std::size_t at = 0; at < valid.size();) {
    const auto lead = static_cast<unsigned char>(valid[at++]);
    const int size = std::countl_one(lead);
    char32_t code = lead & (0x7FU >> size);
    for (int i = 1; i < size; ++i) {
      code = (code << 6U) | (static_cast<unsigned char>(valid[at++]) & 0x3FU);
    }
    out += size == 0 ? std::string(1, static_cast<char>(lead)) : spelled(code);
  }
  return out;
}

std::string abridged(std::string_view text, std::size_t width) {
  constexpr std::string_view kGap = "..";
  const std::string whole = ascii(text);
  if (whole.size() <= width || width <= kGap.size()) {
    return whole.substr(0, width);
  }
  const std::size_t tail = (width - kGap.size()) / 2;
  return fmt::format("{}{}{}", whole.substr(0, width - kGap.size() - tail), kGap,
                     whole.substr(whole.size() - tail));
}

Line& Line::add(std::string_view text, Style style) {
  text_ += ascii(text);
  styles_.resize(text_.size(), style);
  return *this;
}

Line& Line::add(const Line& other) {
  text_ += other.text_;
  styles_.insert(styles_.end(), other.styles_.begin(), other.styles_.end());
  return *this;
}

Line& Line::pad_to(std::size_t column) {
  return add(std::string(column - std::min(column, width()), ' '));
}

Line& Line::clip(std::size_t width) {
  if (text_.find_first_not_of(' ', width) != std::string::npos && width > 0) {
    text_[width - 1] = '>';
  }
  text_.resize(std::min(width, text_.size()));
  styles_.resize(text_.size());
  return *this;
}

std::string Line::str(bool in_colour) const {
  std::string out;
  Style current = Style::kPlain;
  const auto change_to = [&](Style style) {
    if (in_colour && std::exchange(current, style) != style) {
      out += fmt::format("\033[{}m", kStyleCodes.at(std::to_underlying(style)));
    }
  };
  const std::size_t end = text_.find_last_not_of(' ') + 1;
  for (std::size_t i = 0; i < end; ++i) {
    change_to(styles_[i]);
    out += text_[i];
  }
  change_to(Style::kPlain);
  return out;
}

void append(const Lines& more, Lines& lines) {
  lines.insert(lines.end(), more.begin(), more.end());
}

Lines wrap(const Line& lead, std::string_view text, std::size_t width, Style style) {
  const std::size_t room = std::max<std::size_t>(width - std::min(width, lead.width()), 1);
  const std::string safe = ascii(text);
  Lines lines;
  for (const std::string_view part : break_lines(safe, room, LongWords::kSplit)) {
    lines.push_back((lines.empty() ? Line(lead) : Line()).pad_to(lead.width()).add(part, style));
  }
  return lines;
}

Lines table_of(TextRows rows) {
  for (auto& row : rows) {
    std::ranges::transform(row, row.begin(), [](const std::string& cell) { return ascii(cell); });
  }
  Lines lines;
  for (const std::string text = plain_table(rows);
       const std::string_view line : split(trim(text), '\n')) {
    lines.emplace_back(line, lines.empty() ? Style::kBold : Style::kPlain);
  }
  return lines;
}

std::string to_text(const Lines& lines, bool in_colour) {
  std::string text;
  for (const Line& line : lines) {
    text += line.str(in_colour) + '\n';
  }
  return text;
}

Lines remedy_lines(const Remedy& remedy, std::size_t width, std::string_view indent) {
  Lines lines =
      remedy.summary.empty() ? Lines{} : wrap(Line(indent).add("Next: "), remedy.describe(), width);
  // Commands are not wrapped, so that they can be pasted.
  for (const auto& [label, command] :
       {std::pair{"Run:  ", remedy.command}, {"Undo: ", remedy.undo}}) {
    if (!command.empty()) {
      lines.push_back(Line(indent).add(label).add(command));
    }
  }
  return lines;
}

Lines finding_lines(const FindingView& finding, std::size_t width) {
  constexpr auto kBySeverity = std::to_array({Style::kPlain, Style::kWarning, Style::kAlarm});
  Line lead = finding.ignored ? Line("ignored", Style::kDim)
                              : Line(name_of(finding.severity),
                                     kBySeverity.at(std::to_underlying(finding.severity)));
  return wrap(lead.pad_to(9), fmt::format("{}: {}", finding.kind_name, finding.message), width,
              finding.ignored ? Style::kDim : Style::kPlain);
}

}  // namespace cpuwarden
