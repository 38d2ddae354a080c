#include "agent/fleet/commands/output.h"

#include <algorithm>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "agent/client/terminal/tty.h"
#include "agent/io/output.h"
#include "agent/io/yaml_writer.h"

namespace cpuwarden {

int print_output(const CommandOutput& output, OutputFormat format) {
  std::string text;
  if (format == OutputFormat::kJson) {
    text = printable(trim(output.json)) + '\n';  // printable() escapes as JSON does
  } else if (format == OutputFormat::kYaml) {
    text = to_yaml(Document::parse(output.json).value_or(Document{}).root());
  } else {
    text = to_text(output.text, wants_colour());
  }
  return print(text) ? output.exit_status : kFleetUnknown;
}

std::size_t text_width() { return std::clamp<std::size_t>(screen_size().columns, 50, 100); }

Lines table_lines(std::vector<std::vector<Line>> rows) {
  std::vector<std::vector<std::size_t>> widths;
  for (std::vector<Line>& row : rows) {
    row.resize(rows.front().size(), Line("-"));
    std::ranges::transform(row, std::back_inserter(widths.emplace_back()), &Line::width);
  }
  const std::vector<std::size_t> starts = column_starts(widths, 3);
  Lines lines;
  for (const std::vector<Line>& row : rows) {
    Line& line = lines.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      line.pad_to(starts[column]).add(row[column]);
    }
  }
  return lines;
}

std::vector<Line> heading_row(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

void NodeNotes::add(const std::string& node, const Lines& note) {
  if (note.empty()) {
    return;
  }
  const auto [entry, is_new] = position_by_text_.emplace(to_text(note, false), notes_.size());
  if (is_new) {
    notes_.push_back({{}, note});
  }
  notes_[entry->second].first.push_back(node);
}

Lines NodeNotes::lines() const {
  Lines lines;
  for (const auto& [nodes, note] : notes_) {
    lines.emplace_back();
    append(wrap({}, join(nodes, ", "), text_width(), Style::kBold), lines);
    append(note, lines);
  }
  return lines;
}

Lines labelled(std::string_view label, std::string_view text, Style style) {
  return wrap(Line("  ").add(abridged(label, 40), style).add(": "), text, text_width());
}

std::size_t count_unreachable(const std::vector<SurveyAnswer>& answers) {
  return std::ranges::count_if(answers, [](const SurveyAnswer& one) { return !one.document; });
}

Lines unreachable_lines(const std::vector<SurveyAnswer>& answers) {
  NodeNotes notes;
  for (const auto& [target, document] : answers) {
    if (!document) {
      notes.add(target.name, labelled(name_of(document.error().state), document.error().cause + ".",
                                      Style::kAlarm));
    }
  }
  return notes.lines();
}

JsonObject survey_json(const std::vector<SurveyAnswer>& answers) {
  JsonArray names;
  JsonObject causes;
  for (const auto& [target, document] : answers) {
    if (!document) {
      names.add(json_string(target.name));
      causes.object(target.name, JsonObject()
                                     .text("agent", name_of(document.error().state))
                                     .text("cause", document.error().cause));
    }
  }
  return JsonObject()
      .number("schema", 1)
      .raw("unreachable", std::move(names).str())
      .object("unreachable_because", causes);
}

JsonObject with_node(std::string_view node, Json object) {
  JsonObject json;
  json.text("node", node);
  for (const auto& [name, value] : object.members()) {
    if (name != "node") {
      json.raw(name, value.dump());
    }
  }
  return json;
}

}  // namespace cpuwarden
