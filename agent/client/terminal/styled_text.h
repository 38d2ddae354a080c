// Lines for a terminal. All that goes in comes out as printable ASCII, so a byte is a column in
// every locale, and no name can steer the terminal or shift the layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/report/view.h"

namespace cpuwarden {

enum class Style : std::uint8_t {
  kPlain,
  kBold,
  kDim,
  kGood,
  kWarning,
  kAlarm,
  kCyan,
  kMagenta,
  kBlue
};

// Escapes every character that is not printable ASCII as JSON does, as in \u001b.
std::string ascii(std::string_view text);
// In ASCII, with the middle left out if it is too long: generated names differ at their ends.
std::string abridged(std::string_view text, std::size_t width);

class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Style style = Style::kPlain) { add(text, style); }

  Line& add(std::string_view text, Style style = Style::kPlain);
  Line& add(const Line& other);
  Line& pad_to(std::size_t column);
  // Ends in ">" if something was cut.
  Line& clip(std::size_t width);

  [[nodiscard]] std::size_t width() const { return text_.size(); }
  [[nodiscard]] std::string str(bool in_colour) const;

 private:
  std::string text_;
  std::vector<Style> styles_;  // one for each character
};

using Lines = std::vector<Line>;

void append(const Lines& more, Lines& lines);
// Wraps `text` after `lead`, indented to line up. A word that fits no line is split.
Lines wrap(const Line& lead, std::string_view text, std::size_t width, Style style = Style::kPlain);
using TextRows = std::vector<std::vector<std::string>>;
// The first row is the heading.
Lines table_of(TextRows rows);
std::string to_text(const Lines& lines, bool in_colour);

// What to do next, the command, and its undo.
Lines remedy_lines(const Remedy& remedy, std::size_t width, std::string_view indent = "");
// A finding's severity, or that it is ignored, and then its kind and message.
Lines finding_lines(const FindingView& finding, std::size_t width);

}  // namespace cpuwarden
