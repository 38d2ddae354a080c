#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/health.h"

namespace cpuwarden {
namespace {

std::string fleet_findings_json(const std::vector<SurveyAnswer>& answers) {
  JsonArray findings;
  JsonArray omitted;
  JsonArray blind;
  for (const auto& [target, document] : answers) {
    if (!document) {
      continue;
    }
    const std::string node = target.is_cluster() ? "" : target.name;
    const AgentHealth health = AgentHealth::of(*document);
    for (const FindingView& finding : health.findings) {
      findings.add(to_wire(finding, JsonObject().text("node", node)).str());
    }
    for (const OmittedView& more : health.omitted) {
      omitted.add(to_wire(more, JsonObject().text("node", node)).str());
    }
    for (const auto& [source, detail] : health.blind) {
      blind.add(
          JsonObject().text("node", node).text("source", source).text("detail", detail).str());
    }
  }
  return survey_json(answers)
      .raw("findings", std::move(findings).str())
      .raw("omitted_findings", std::move(omitted).str())
      .raw("blind", std::move(blind).str())
      .str();
}

}  // namespace

Result<int> fleet_findings(FleetSession& session) {
  const FleetOptions& options = session.options();
  const auto fleet = ask_health(session);
  if (!fleet) {
    return propagate(fleet);
  }
  NodeNotes notes;
  for (const auto& [target, document] : fleet->answers) {
    if (document) {
      notes.add(target.name, health_lines(*document, options.is_wide()));
    }
  }
  Lines text = notes.lines();
  append(unreachable_lines(fleet->answers), text);
  text.emplace_back();
  append(fleet->summary(), text);
  text.erase(text.begin());  // each part begins with an empty line
  return print_output(
      {fleet_findings_json(fleet->answers), text, fleet->exit_status(options.fail_on)},
      options.format);
}

}  // namespace cpuwarden
