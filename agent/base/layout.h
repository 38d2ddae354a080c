// Breaking text into lines, and lining up columns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cpuwarden {

// A word that is wider than the line. A path or a command stays whole, so that it can be pasted.
enum class LongWords : std::uint8_t { kKept, kSplit };

// At least one line, each of at most `room` bytes.
std::vector<std::string_view> break_lines(std::string_view text, std::size_t room,
                                          LongWords long_words);
// Where each column begins, given the width of each cell of each row.
std::vector<std::size_t> column_starts(const std::vector<std::vector<std::size_t>>& widths,
                                       std::size_t gap);

// Wrapped to 80 columns after `lead`, with control characters spelled out.
std::string paragraph(std::string_view lead, std::string_view text);
// Two spaces apart, with control characters spelled out.
std::string plain_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace cpuwarden
