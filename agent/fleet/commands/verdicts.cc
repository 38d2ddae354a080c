#include "agent/fleet/commands/verdicts.h"

#include "agent/base/text.h"

namespace cpuwarden {

Result<int> print_verdicts(FleetSession& session, const VerdictRoute& route) {
  constexpr auto kStyleByStatus = std::to_array({Style::kPlain, Style::kAlarm, Style::kWarning});
  const auto answers = session.ask_nodes(route.path, route.field);
  if (!answers) {
    return propagate(answers);
  }
  std::vector<std::vector<Line>> rows = {heading_row({"NODE", "VERDICT"})};
  std::map<std::string, std::size_t> counts;
  NodeNotes notes;
  JsonArray nodes;
  int status = kFleetOk;
  for (const auto& [target, document] : *answers) {
    const NodeVerdict verdict = document ? route.decode(*document, session.options().is_wide())
                                         : NodeVerdict{"unreachable", kFleetUnknown};
    rows.push_back({Line(target.name), Line(verdict.word, kStyleByStatus.at(verdict.exit_status))});
    ++counts[verdict.word];
    notes.add(target.name, verdict.reasons);
    if (document) {
      nodes.add(with_node(target.name, document->root()).str());
    }
    if (status != kFleetFailed && verdict.exit_status != kFleetOk) {
      status = verdict.exit_status;
    }
  }
  Lines text = table_lines(rows);
  append(notes.lines(), text);
  append(unreachable_lines(*answers), text);
  append({Line(), tally_line(counts)}, text);
  return print_output(
      {survey_json(*answers).raw("nodes", std::move(nodes).str()).str(), text, status},
      session.options().format);
}

Line tally_line(const std::map<std::string, std::size_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [word, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, word));
  }
  return Line(join(parts, ", ") + ".");
}

}  // namespace cpuwarden
