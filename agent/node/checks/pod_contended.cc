#include <algorithm>
#include <span>

#include "agent/node/checks/checks.h"
#include "agent/node/derive/verdict.h"
#include "agent/node/derive/waits.h"

namespace cpuwarden {
namespace {

constexpr double kUsualBudget = 0.1;
constexpr std::size_t kMostCulpritsNamed = 3;

// Zero if the container has none. Only the pod may have one.
double request_of(const Pod& pod, const std::string& container) {
  const Container* spec = pod.container(container);
  const Quantity own = spec != nullptr ? value_in(spec->requests, "cpu") : Quantity{};
  return (own.is_zero() && spec != nullptr ? value_in(pod.pod_requests, "cpu") : own).to_double();
}

std::string name_the_largest(const std::vector<Blame>& others) {
  std::vector<std::string> named;
  for (const Blame& blame : std::span(others).first(std::min(others.size(), kMostCulpritsNamed))) {
    named.push_back(fmt::format("{} for {}", format_duration(blame.time), blame.str()));
  }
  return join(named, ", ");
}

// Among the others, whatever its limit or its own threads cost it.
Verdict blame_on_others(Waits waits, TimeRange range) {
  for (std::size_t cause = 0; cause < waits.causes.size(); ++cause) {
    waits.causes.at(cause) *= is_by_others(static_cast<WaitCause>(cause)) ? 1 : 0;
  }
  return judge({.range = range, .waits = waits}, {.share_of_wanted = 0});
}

}  // namespace

Findings check_pod_contended(const PodState& state, const WaitState& observed) {
  std::map<std::pair<std::string, std::string>, Waits> by_container;
  Duration span{};
  for (const auto& reading : observed.recent_waits) {
    span += reading->span;
    for (const ContainerWaits& waits : reading->containers) {
      const Account& account = waits.victim->account;
      by_container[{account.pod_uid, state.names.container(account.container_id)}] += waits;
    }
  }
  Findings findings;
  for (const auto& [key, waits] : by_container) {
    const auto& [uid, container] = key;
    const Pod* pod = pod_spec(state, uid);
    const Duration lost = waits.waited_for_others();
    if (pod == nullptr || lost <= span * kLeastShareOfTime || !state.cgroups.contains(uid)) {
      continue;
    }
    const auto budget = parse_wait_budget(value_in(pod->annotations, kWaitBudgetAnnotation));
    const double share = waits.share_of_wanted(lost);
    const double used = to_seconds(waits.ran) / to_seconds(span);
    const double request = request_of(*pod, container);
    if (share <= std::min(budget.value_or(kUsualBudget), kUsualBudget) || used >= request) {
      continue;
    }
    std::vector<Blame> others = waits.parts();
    std::erase_if(others, [](const Blame& blame) { return !is_by_others(blame.cause); });
    Finding& finding = findings.emplace_back(Finding{
        .subject = fmt::format("{} {}", uid, container),
        .severity = budget && share > *budget ? Severity::kWarning : Severity::kInfo,
        .container = container,
        .resource = "cpu",
        .expected = fmt::format("{:g}%", 100 * budget.value_or(kUsualBudget)),
        .actual = fmt::format("{:.0f}%", 100 * share),
        .message = fmt::format(
            "Container {} of pod {} waited for others {:.0f}% of the time that it wanted a CPU, "
            "though it used {:.2f} of the {:g} CPUs that it requests. In the last minute it waited "
            "{}",
            container, pod->name.str(), 100 * share, used, request, name_the_largest(others))});
    blame_on_others(waits, {state.now.wall - span, state.now.wall}).explain(finding);
    finding.name_pod(uid, state.names);
  }
  return findings;
}

}  // namespace cpuwarden
