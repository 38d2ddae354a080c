#include "agent/base/text.h"
#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/health.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kWidestCell = 40;

std::string agent_word(const SurveyAnswer& answer) {
  return answer.document ? "ok" : std::string(name_of(answer.document.error().state));
}

// By the agent's own word, or else by its pod's label.
std::string version_of(const SurveyAnswer& answer) {
  if (answer.document) {
    return from_wire<AgentStamp>(answer.document->root()).version;
  }
  return answer.target.agent ? answer.target.agent->version : "";
}

Line cell(const std::string& text, Style style = Style::kPlain) {
  return Line(text.empty() ? "-" : abridged(text, kWidestCell), style);
}

Line count_cell(std::optional<std::uint64_t> count) {
  return cell(count ? std::to_string(*count) : "");
}

Line findings_cell(const AgentHealth& health) {
  std::vector<std::string> parts;
  for (std::size_t severity = health.open.size(); severity-- > 0;) {
    if (health.open.at(severity) > 0) {
      parts.push_back(fmt::format("{} {}", health.open.at(severity), kSeverityNames.at(severity)));
    }
  }
  const auto has = [&](Severity severity) {
    return health.open.at(std::to_underlying(severity)) > 0;
  };
  const Style below_critical = has(Severity::kWarning) ? Style::kWarning : Style::kPlain;
  return Line(parts.empty() ? "none" : join(parts, ", "),
              has(Severity::kCritical) ? Style::kAlarm : below_critical);
}

Line blind_cell(const AgentHealth& health) {
  std::vector<std::string> names;
  std::ranges::transform(health.blind, std::back_inserter(names), &BlindSource::source);
  return names.empty() ? Line("none") : cell(join(names, ","), Style::kWarning);
}

std::vector<Line> status_row(const SurveyAnswer& answer, bool is_wide) {
  const Document document = answer.document.value_or(Document{});
  const AgentHealth health = AgentHealth::of(document);
  const auto cpus = from_wire<CpuCounts>(document.root());
  std::vector<Line> row = {
      Line(answer.target.name),
      cell(agent_word(answer), answer.document ? Style::kPlain : Style::kAlarm),
      cell(version_of(answer)),
      count_cell(cpus.pinned),
      count_cell(cpus.idle),
      count_cell(cpus.leaked),
      answer.document ? findings_cell(health) : cell(""),
      answer.document ? blind_cell(health) : cell("")};
  if (is_wide) {
    row.push_back(count_cell(cpus.online));
    row.push_back(cell(answer.document ? std::to_string(health.ignored) : ""));
    row.emplace_back(answer.target.agent ? answer.target.agent->str() : "-");
  }
  return row;
}

JsonObject status_entry_json(const SurveyAnswer& answer) {
  JsonObject json;
  json.text_if_set("node", answer.target.is_cluster() ? "" : answer.target.name)
      .text("agent", agent_word(answer))
      .text_if_set("pod", answer.target.agent ? answer.target.agent->str() : "")
      .text_if_set("version", version_of(answer));
  if (!answer.document) {
    return json;
  }
  const AgentHealth health = AgentHealth::of(*answer.document);
  JsonObject counts;
  for (std::size_t severity = 0; severity < health.open.size(); ++severity) {
    counts.raw(kSeverityNames.at(severity), std::to_string(health.open.at(severity)));
  }
  JsonObject blind;
  for (const auto& [source, detail] : health.blind) {
    blind.text(source, detail);
  }
  json.object("open", counts.raw("ignored", std::to_string(health.ignored))).object("blind", blind);
  const char* const detail = answer.target.is_cluster() ? "findings" : "cpus";
  return (*answer.document)[detail] ? json.raw(detail, (*answer.document)[detail].dump()) : json;
}

std::string fleet_status_json(const FleetHealth& fleet) {
  JsonObject json = survey_json(fleet.answers);
  JsonArray nodes;
  for (const SurveyAnswer& answer : fleet.answers) {
    if (answer.target.is_cluster()) {
      json.object("cluster", status_entry_json(answer));
    } else {
      nodes.add(status_entry_json(answer).str());
    }
  }
  return json.raw("nodes", std::move(nodes).str()).str();
}

Lines fleet_status_lines(const FleetHealth& fleet, bool is_wide) {
  std::vector<std::string> names = {"NODE", "AGENT",  "VERSION",  "PINNED",
                                    "IDLE", "LEAKED", "FINDINGS", "BLIND"};
  if (is_wide) {
    names.insert(names.end(), {"CPUS", "IGNORED", "POD"});
  }
  std::vector<std::vector<Line>> rows = {heading_row(names)};
  NodeNotes notes;
  for (const SurveyAnswer& answer : fleet.answers) {
    if (!answer.target.is_cluster()) {
      rows.push_back(status_row(answer, is_wide));
    } else if (answer.document) {
      const Lines found = health_lines(*answer.document, is_wide);
      notes.add(answer.target.name, found.empty() ? Lines{Line("  no findings")} : found);
    }
  }
  Lines text = table_lines(rows);
  append(notes.lines(), text);
  append(unreachable_lines(fleet.answers), text);
  text.emplace_back();
  append(fleet.summary(), text);
  return text;
}

}  // namespace

Result<int> fleet_status(FleetSession& session) {
  const FleetOptions& options = session.options();
  const auto fleet = ask_health(session);
  if (!fleet) {
    return propagate(fleet);
  }
  return print_output({fleet_status_json(*fleet), fleet_status_lines(*fleet, options.is_wide()),
                       fleet->exit_status(options.fail_on)},
                      options.format);
}

}  // namespace cpuwarden
