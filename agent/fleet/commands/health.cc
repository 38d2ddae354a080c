#include "agent/fleet/commands/health.h"

#include <algorithm>
#include <numeric>

#include "agent/base/choice.h"
#include "agent/fleet/access/pod_proxy.h"

namespace cpuwarden {
namespace {

bool is_ignored(Json finding) { return finding["ignored"].boolean().value_or(false); }

// One that only a newer agent has counts as a warning.
Severity severity_of(Json finding) {
  return static_cast<Severity>(choice(finding["severity"].text(), kSeverityNames)
                                   .value_or(std::to_underlying(Severity::kWarning)));
}

// An older agent has only the findings, without the version and the counts of CPUs.
Reached<Document> ask_for_status(ApiClient& api, const FleetTarget& target) {
  auto answer = ask_agent(api, target, "/api/v1/status", "findings");
  return !answer && answer.error().state == AgentState::kOlder
             ? ask_agent(api, target, "/api/v1/findings", "findings")
             : answer;
}

Lines fleet_finding_lines(Json finding, bool is_wide) {
  constexpr auto kStyles = std::to_array({Style::kPlain, Style::kWarning, Style::kAlarm});
  const Severity severity = severity_of(finding);
  const std::string message =
      fmt::format("{}: {}.", finding["kind"].text(), finding["message"].text());
  Lines lines = is_ignored(finding) ? labelled("ignored", message, Style::kDim)
                                    : labelled(name_of(severity), message,
                                               kStyles.at(std::to_underlying(severity)));
  append(is_ignored(finding) ? labelled("  reason", finding["ignore_reason"].text())
                             : labelled("  next", finding["advice"].text()),
         lines);
  if (is_wide) {
    append(labelled("  id", fmt::format("{}, open since {}", finding["id"].text(),
                                        finding["since"].text())),
           lines);
  }
  return lines;
}

}  // namespace

AgentHealth AgentHealth::of(const Document& answer) {
  constexpr std::int64_t kMostOmitted = 1'000'000'000;
  AgentHealth health{.findings = answer["findings"].items()};
  std::ranges::stable_sort(health.findings, {}, [](Json finding) {
    return std::pair(is_ignored(finding), -std::to_underlying(severity_of(finding)));
  });
  const auto count_for = [&](Json finding) -> std::size_t& {
    return is_ignored(finding) ? health.ignored
                               : health.open.at(std::to_underlying(severity_of(finding)));
  };
  for (const Json finding : health.findings) {
    ++count_for(finding);
  }
  for (const Json more : answer["omitted_findings"].items()) {
    count_for(more) +=
        std::clamp<std::int64_t>(more["count"].integer().value_or(0), 0, kMostOmitted);
  }
  for (const auto& [source, status] : answer["sources"].members()) {
    if (status["state"].text() == "error") {
      health.blind.push_back({std::string(source), status["detail"].text()});
    }
  }
  const auto checks = answer["checks"].members();
  if (health.blind.empty() && !checks.empty() &&
      std::ranges::none_of(checks, [](const auto& one) { return one.second.text() == "ran"; })) {
    health.blind.push_back({"all", "no check could run; see `kubectl cpuwarden doctor`"});
  }
  return health;
}

int FleetHealth::exit_status(Severity fail_on) const {
  int status = count_unreachable(answers) > 0 ? kFleetUnknown : kFleetOk;
  for (const SurveyAnswer& answer : answers) {
    const AgentHealth health = AgentHealth::of(answer.document.value_or(Document{}));
    if (std::any_of(health.open.begin() + std::to_underlying(fail_on), health.open.end(),
                    [](std::size_t count) { return count > 0; })) {
      return kFleetFailed;
    }
    status = health.blind.empty() ? status : kFleetUnknown;
  }
  return status;
}

Lines FleetHealth::summary() const {
  std::size_t open = 0;
  std::size_t ignored = 0;
  std::size_t blind = 0;
  for (const SurveyAnswer& answer : answers) {
    const AgentHealth health = AgentHealth::of(answer.document.value_or(Document{}));
    open = std::accumulate(health.open.begin(), health.open.end(), open);
    ignored += health.ignored;
    blind += health.blind.empty() ? 0 : 1;
  }
  const std::size_t answered = answers.size() - count_unreachable(answers);
  const bool sees_all = answered == answers.size() && blind == 0;
  const std::string none = sees_all ? "No findings" : "No findings in what could be seen";
  return wrap(
      {},
      fmt::format("{}{}; {} of {} answered{}.{}", open == 0 ? none : counted(open, "finding"),
                  ignored == 0 ? "" : fmt::format(", besides {} ignored", ignored), answered,
                  counted(answers.size(), "agent"),
                  blind == 0 ? "" : fmt::format(", {} with a blind source", blind),
                  lacks_auditor ? " No pod audits the cluster's quotas." : ""),
      text_width());
}

Result<FleetHealth> ask_health(FleetSession& session) {
  auto directory = session.directory();
  if (!directory) {
    return propagate(directory);
  }
  const bool wants_cluster = session.options().selection.is_everything();
  if (const auto& cluster = directory->cluster; wants_cluster && cluster) {
    directory->nodes.push_back(*cluster);
  }
  return FleetHealth{session.ask_each(directory->nodes, ask_for_status),
                     wants_cluster && !directory->cluster};
}

Lines health_lines(const Document& answer, bool is_wide) {
  const AgentHealth health = AgentHealth::of(answer);
  Lines lines;
  for (const Json finding : health.findings) {
    append(fleet_finding_lines(finding, is_wide), lines);
  }
  for (const Json more : answer["omitted_findings"].items()) {
    append(labelled(is_ignored(more) ? "ignored" : name_of(severity_of(more)),
                    fmt::format("{}: {} more, which are counted and not shown.",
                                more["kind"].text(), more["count"].text())),
           lines);
  }
  for (const auto& [source, detail] : health.blind) {
    append(labelled("blind", fmt::format("{}: {}", source, detail), Style::kWarning), lines);
  }
  return lines;
}

}  // namespace cpuwarden
