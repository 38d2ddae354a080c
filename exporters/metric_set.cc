#include "exporters/metric_set.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kPrefix = "cpuwarden_";
constexpr std::size_t kHeadingBytes =
    32;  // of the HELP and TYPE lines, besides the name and the help

constexpr auto kNeedsNoEscape = [](char letter) {
  return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
};

// One invalid byte would fail the whole scrape. Of the control characters, the text format has an
// escape only for a newline.
std::string escape_label(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    std::string& escaped = lines.emplace_back();
    for (const char letter : printable(line)) {
      escaped.append(letter == '"' || letter == '\\' ? "\\" : "") += letter;
    }
  }
  return join(lines, "\\n");
}

void append_value(std::string& out, double value) {
  std::array<char, 32> digits{' '};
  char* end = std::to_chars(digits.data() + 1, digits.data() + digits.size(), value).ptr;
  out.append(digits.data(), end) += '\n';
}

}  // namespace

void Metric::add(const Labels& labels, double value, std::string_view suffix) const {
  std::string& out = family_->series;
  const std::size_t start = out.size();
  out.append(family_->name).append(suffix);
  bool may_collide = false;
  char separator = '{';
  for (const auto& [name, text] : labels) {
    if (text.empty()) {
      continue;
    }
    const bool is_plain = std::ranges::all_of(text, kNeedsNoEscape);
    may_collide = may_collide || !is_plain;
    out.append(1, std::exchange(separator, ',')).append(name).append("=\"");
    (is_plain ? out.append(text) : out.append(escape_label(text))) += '"';
  }
  out += separator == ',' ? "}" : "";
  if (!may_collide) {
    append_value(out, value);
    return;
  }
  const auto [series, is_new] = family_->escaped.try_emplace(out.substr(start), value);
  if (!is_new) {
    series->second =
        family_->type != "gauge" ? series->second + value : std::max(series->second, value);
  }
  out.resize(start);
}

Metric MetricSet::declare(std::string_view name, std::string_view help, std::string_view type) {
  return Metric(families_.emplace_back(
      MetricFamily{std::string(kPrefix).append(name), std::string(help), type}));
}

std::set<std::string> MetricSet::names() const {
  std::set<std::string> all;
  for (const MetricFamily& family : families_) {
    all.insert(family.name.substr(kPrefix.size()));
  }
  return all;
}

std::string MetricSet::serialize() && {
  std::size_t size = 0;
  for (MetricFamily& family : families_) {
    for (const auto& [series, value] : family.escaped) {
      append_value(family.series += series, value);
    }
    size += family.series.size() + family.help.size() + (2 * family.name.size()) + kHeadingBytes;
  }
  std::string scrape;
  scrape.reserve(size);
  for (MetricFamily& family : families_) {
    if (!family.series.empty()) {
      scrape.append("# HELP ").append(family.name).append(" ").append(family.help);
      scrape.append("\n# TYPE ").append(family.name).append(" ").append(family.type) += '\n';
      scrape += std::exchange(family.series, {});
    }
  }
  return scrape;
}

}  // namespace cpuwarden
