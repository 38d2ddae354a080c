#include <algorithm>

#include "agent/node/checks/checks.h"
#include "agent/node/derive/stalls/budget.h"
#include "agent/node/derive/stalls/remedy.h"

namespace cpuwarden {
namespace {

constexpr double kMostShare = 0.05;

struct Offence {
  Culprit culprit;
  Duration size{};
  std::string text;
};

std::optional<Offence> over_budget(const RecentStalls& recent, Duration budget) {
  if (!recent.worst || recent.worst->length <= budget) {
    return std::nullopt;
  }
  const Stall& stall = *recent.worst;
  return Offence{
      stall.culprit, stall.length,
      fmt::format("for {} at {} by {}, over its budget of {}", format_duration(stall.length),
                  rfc3339(stall.time, 3), stall.culprit.str(), format_duration(budget))};
}

// A pod that sleeps and wakes often pays for each wake-up, which is nobody's fault.
std::optional<Offence> over_share(const RecentStalls& recent) {
  const auto largest = std::ranges::find_if(recent.culprits, [](const CulpritTime& time) {
    return time.culprit.by != UsedBy::kIdle || time.culprit.cause != Cause::kTask;
  });
  if (largest == recent.culprits.end()) {
    return std::nullopt;
  }
  const auto share_of = [&](Duration time) {
    return std::min(1.0, to_seconds(time) / to_seconds(std::max(recent.recorded, kStallWindow)));
  };
  if (share_of(largest->total) > kMostShare) {
    return Offence{largest->culprit, largest->total,
                   fmt::format("by {} for {:.0f}% of the last minute", largest->culprit.str(),
                               100 * share_of(largest->total))};
  }
  const auto task = std::ranges::find(largest, recent.culprits.end(), Cause::kTask,
                                      [](const CulpritTime& time) { return time.culprit.cause; });
  if (task == recent.culprits.end() || share_of(recent.taken_by_tasks) <= kMostShare) {
    return std::nullopt;
  }
  return Offence{task->culprit, recent.taken_by_tasks,
                 fmt::format("by many small tasks, such as {}, for {:.0f}% of the last minute",
                             task->culprit.str(), 100 * share_of(recent.taken_by_tasks))};
}

}  // namespace

Findings check_pod_stalled(const CpuState& state, const StallState& observed) {
  std::map<std::string, std::pair<Duration, Finding>> by_pod;
  for (const auto& [cpu, recent] : observed.stalls) {
    const CpuHolder owner = value_in(state.ownership.cpus, cpu);
    if (owner.pool != Pool::kExclusive || owner.pod_uid != recent.pod_uid) {
      continue;
    }
    const auto budget = stall_budget(state, owner.pod_uid);
    const auto offence = budget ? over_budget(recent, *budget) : over_share(recent);
    if (!offence) {
      continue;
    }
    auto& [largest, finding] = by_pod[owner.pod_uid];
    finding.cpus.add(cpu);
    if (offence->size > largest) {
      largest = offence->size;
      const PodName pod = state.names.pod(owner.pod_uid);
      finding = {
          .subject = owner.pod_uid,
          .severity = budget ? Severity::kCritical : Severity::kWarning,
          .cpus = finding.cpus,
          .container = owner.container,
          .resource = std::string(name_of(offence->culprit.cause)),
          .expected = budget ? format_duration(*budget) : "",
          .actual = format_duration(offence->size),
          .message = fmt::format("Pod {} was stalled on CPU {} {}", pod.str(), cpu, offence->text),
          .advice = remedy_for(offence->culprit, cpu, pod, housekeeping_cpus(state)).str()};
      finding.name_pod(owner.pod_uid, state.names);
    }
  }
  Findings findings;
  for (auto& [uid, worst] : by_pod) {
    findings.push_back(std::move(worst.second));
  }
  return findings;
}

}  // namespace cpuwarden
