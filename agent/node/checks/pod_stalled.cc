#include <algorithm>

#include "agent/node/checks/checks.h"
#include "agent/node/derive/stalls/budget.h"
#include "agent/node/derive/verdict.h"

namespace cpuwarden {
namespace {

// A recorder that has just begun must not take a short burst for a lasting loss.
constexpr Tolerance kWithoutABudget{
    .share_of_a_cpu = 0.05, .least_span = kStallWindow, .stall = Duration::max()};

// Page faults are only sampled, and every pod has them as it starts.
RecentStalls worth_a_finding(RecentStalls recent) {
  std::erase_if(recent.culprits, [](const auto& time) { return time.culprit.is_estimate(); });
  std::erase_if(recent.longest, [](const Stall& stall) { return stall.culprit.is_estimate(); });
  return recent;
}

}  // namespace

Findings check_pod_stalled(const CpuState& state, const StallState& observed,
                           const IsolationState& host) {
  struct Owner {
    LostTime lost;
    CpuSet harmed;
    std::map<int, std::string> containers;
  };
  const NodeTraits node = traits_of(state, host, observed);
  std::map<std::string, Owner> owners;
  const auto is_offence = [](const LostTime& lost, const Verdict& verdict) {
    return lost.stalls && lost.stalls->budget ? verdict.budget.has_value() : verdict.harms;
  };
  for (const auto& [cpu, all] : observed.stalls) {
    const CpuHolder holder = value_in(state.ownership.cpus, cpu);
    if (holder.pool != Pool::kExclusive || holder.pod_uid != all.pod_uid) {
      continue;
    }
    LostTime alone{.pod = state.names.pod(holder.pod_uid),
                   .stalls = PodStalls{.budget = stall_budget(state, holder.pod_uid)},
                   .node = &node};
    Owner& owner = owners.try_emplace(holder.pod_uid, Owner{alone}).first->second;
    const RecentStalls recent = worth_a_finding(all);
    add_recent_stalls(cpu, recent, state.now.wall, alone);
    add_recent_stalls(cpu, recent, state.now.wall, owner.lost);
    if (is_offence(alone, judge(alone, kWithoutABudget))) {
      owner.harmed.add(cpu);
      owner.containers[cpu] = holder.container;
    }
  }
  Findings findings;
  for (const auto& [uid, owner] : owners) {
    const Verdict verdict = owner.harmed.empty() ? Verdict{} : judge(owner.lost, kWithoutABudget);
    if (!is_offence(owner.lost, verdict)) {
      continue;
    }
    const CpuSet hit = verdict.cpus & owner.harmed;
    Finding& finding = findings.emplace_back(
        Finding{.subject = uid,
                .severity = verdict.budget ? Severity::kCritical : Severity::kWarning,
                .cpus = owner.harmed,
                .container = owner.containers.at(*(hit.empty() ? owner.harmed : hit).begin()),
                .resource = verdict.cause,
                .expected = verdict.budget ? format_duration(*verdict.budget) : "",
                .message = fmt::format("Pod {} {}", verdict.pod.str(), verdict.loss(rfc3339))});
    verdict.explain(finding);
    finding.actual = format_duration(finding.lost);
    finding.name_pod(uid, state.names);
  }
  return findings;
}

}  // namespace cpuwarden
