// What the commands print, in each format.
#pragma once

#include <string>
#include <vector>

#include "agent/client/terminal/styled_text.h"
#include "agent/fleet/commands/options.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {

inline constexpr int kFleetOk = 0;
inline constexpr int kFleetFailed = 1;
inline constexpr int kFleetUnknown = 2;  // also a wrong call

struct CommandOutput {
  std::string json;
  Lines text;
  int exit_status = kFleetOk;
};

// The exit status, which is kFleetUnknown if standard output fails.
int print_output(const CommandOutput& output, OutputFormat format);

// The width to wrap sentences at.
std::size_t text_width();
// In columns, as kubectl prints them. The first row is the heading.
Lines table_lines(std::vector<std::vector<Line>> rows);
std::vector<Line> heading_row(const std::vector<std::string>& names);

// Paragraphs that many nodes have in common, each shown once under the names of all of those.
class NodeNotes {
 public:
  void add(const std::string& node, const Lines& note);
  [[nodiscard]] Lines lines() const;

 private:
  std::map<std::string, std::size_t> position_by_text_;
  std::vector<std::pair<std::vector<std::string>, Lines>> notes_;
};

// An indented paragraph: "  next: ...".
Lines labelled(std::string_view label, std::string_view text, Style style = Style::kPlain);

std::size_t count_unreachable(const std::vector<SurveyAnswer>& answers);
// Each unreachable agent, with its cause.
Lines unreachable_lines(const std::vector<SurveyAnswer>& answers);
// A document's start: the schema, `unreachable` and `unreachable_because`.
JsonObject survey_json(const std::vector<SurveyAnswer>& answers);
// With `node` first, in place of any that it has.
JsonObject with_node(std::string_view node, Json object);

}  // namespace cpuwarden
