#include "agent/base/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "agent/base/text.h"

namespace cpuwarden {

std::vector<std::string_view> break_lines(std::string_view text, std::size_t room,
                                          LongWords long_words) {
  std::vector<std::string_view> lines;
  text = trim(text);
  do {
    std::size_t end = text.size() <= room ? text.size() : text.rfind(' ', room);
    if (end == std::string_view::npos) {
      end = long_words == LongWords::kSplit ? room : text.find(' ');
    }
    lines.push_back(text.substr(0, end));
    text = trim(text.substr(lines.back().size()));
  } while (!text.empty());
  return lines;
}

std::vector<std::size_t> column_starts(const std::vector<std::vector<std::size_t>>& widths,
                                       std::size_t gap) {
  std::vector<std::size_t> columns;
  for (const std::vector<std::size_t>& row : widths) {
    columns.resize(std::max(columns.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      columns[i] = std::max(columns[i], row[i] + gap);
    }
  }
  std::exclusive_scan(columns.begin(), columns.end(), columns.begin(), std::size_t{0});
  return columns;
}

std::string paragraph(std::string_view lead, std::string_view text) {
  constexpr std::size_t kWidth = 80;
  const std::string printed = printable(text);
  const std::string safe = join(words(printed), " ");
  const auto lines = break_lines(safe, kWidth - std::min(kWidth, lead.size()), LongWords::kKept);
  return fmt::format("{}{}\n", lead, join(lines, "\n" + std::string(lead.size(), ' ')));
}

std::string plain_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::vector<std::size_t>> widths;
  for (const std::vector<std::string>& row : rows) {
    std::ranges::transform(row, std::back_inserter(widths.emplace_back()),
                           [](const std::string& cell) { return printable(cell).size(); });
  }
  const std::vector<std::size_t> starts = column_starts(widths, 2);
  std::string table;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line.resize(starts[i], ' ');
      line += printable(row[i]);
    }
    table += line + '\n';
  }
  return table;
}

}  // namespace cpuwarden
