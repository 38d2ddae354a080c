#include "agent/fleet/commands/health.h"

#include <algorithm>
#include <numeric>

#include "agent/fleet/access/pod_proxy.h"

namespace cpuwarden {
namespace {

Reached<Document> ask_for_status(ApiClient& api, const FleetTarget& target) {
  return ask_agent(api, target, "/api/v1/status", "findings");
}

Lines fleet_finding_lines(const FindingView& finding, const std::string& node, bool is_wide) {
  constexpr auto kStyles = std::to_array({Style::kPlain, Style::kWarning, Style::kAlarm});
  const Severity severity = finding.severity;
  const std::string message = fmt::format("{}: {}.", finding.kind_name, finding.message);
  Lines lines = finding.ignored ? labelled("ignored", message, Style::kDim)
                                : labelled(name_of(severity), message,
                                           kStyles.at(std::to_underlying(severity)));
  append(finding.ignored ? labelled("  reason", finding.ignore_reason)
                         : remedy_lines(finding.remedy.spelled_for(Reader::kAtKubectl, node),
                                        text_width(), "    "),
         lines);
  if (is_wide) {
    append(labelled("  id", fmt::format("{}, open since {}", finding.id, finding.since)), lines);
  }
  return lines;
}

}  // namespace

AgentHealth AgentHealth::of(const Document& document) {
  auto answer = from_wire<FindingsAnswer>(document.root());
  AgentHealth health{.findings = std::move(answer.findings), .omitted = std::move(answer.omitted)};
  std::ranges::stable_sort(health.findings, {}, [](const FindingView& finding) {
    return std::pair(finding.ignored, -std::to_underlying(finding.severity));
  });
  const auto count_for = [&](const auto& one) -> std::size_t& {
    return one.ignored ? health.ignored : health.open.at(std::to_underlying(one.severity));
  };
  for (const FindingView& finding : health.findings) {
    ++count_for(finding);
  }
  for (const OmittedView& more : health.omitted) {
    count_for(more) += more.count;
  }
  for (const auto& [source, status] : answer.sources) {
    if (status.state == SourceState::kError) {
      health.blind.push_back({source, status.detail});
    }
  }
  if (health.blind.empty() && !answer.checks.empty() &&
      std::ranges::none_of(answer.checks, [](const auto& one) { return one.second == "ran"; })) {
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
  for (const FindingView& finding : health.findings) {
    append(fleet_finding_lines(finding, answer["node"].text(), is_wide), lines);
  }
  for (const OmittedView& more : health.omitted) {
    append(labelled(
               more.ignored ? "ignored" : name_of(more.severity),
               fmt::format("{}: {} more, which are counted and not shown.", more.kind, more.count)),
           lines);
  }
  for (const auto& [source, detail] : health.blind) {
    append(labelled("blind", fmt::format("{}: {}", source, detail), Style::kWarning), lines);
  }
  return lines;
}

}  // namespace cpuwarden
