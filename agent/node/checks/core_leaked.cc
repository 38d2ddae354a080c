#include <algorithm>

#include "agent/node/checks/checks.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/power.h"

namespace cpuwarden {
namespace {

// These kubelets keep the CPUs of the pod that they admitted last, until they admit another.
bool is_kept_by_design(const std::string& uid, const CpuState& state, const KubeletState& kubelet) {
  const int minor = state.objects.node.value_or(NodeObject{}).kubelet_minor;
  if (minor < 22 || minor > 31 || state.claims.ledger_of(uid) != kKubeletCpuLedger ||
      !state.sources.ok(Source::kKubeletProcess) || !kubelet.kubelet_process.is_running) {
    return false;
  }
  const PodLifetime own = value_in(state.lifetimes.pods, uid);
  return std::ranges::none_of(state.claims.pods, [&](const auto& entry) {
    const PodLifetime other = value_in(state.lifetimes.pods, entry.first);
    const bool came_later = !other.listed_before_start && other.listed_at > own.listed_at;
    return entry.first != uid && (came_later || is_gone(liveness_of(state, entry.first)));
  });
}

}  // namespace

Findings check_core_leaked(const CpuState& state, const KubeletState& kubelet) {
  Findings findings;
  for (const auto& [uid, held] : state.claims.pods) {
    if (held.all().empty() || !is_gone(liveness_of(state, uid))) {
      continue;
    }
    const LedgerWording& wording = wording_of(held.ledger);
    Finding& finding = findings.emplace_back(Finding{
        .subject = uid,
        .cpus = held.all(),
        .per_cpu = true,
        .container = held.containers.size() == 1 ? held.containers.begin()->first : "",
        .message = fmt::format("still assigned in {} to {}", wording.record,
                               held.has_no_pod
                                   ? uid + ", which belongs to no pod"
                                   : "pod " + state.names.pod(uid).str() + ", which is gone")});
    finding.name_pod(uid, state.names);
    if (is_kept_by_design(uid, state, kubelet)) {
      finding.severity = Severity::kInfo;
    }
  }
  return findings;
}

Findings check_power_core_leaked(const CpuState& state) {
  Findings findings;
  for (const PowerWorkload& workload : state.objects.workloads) {
    if (const CpuSet stale = stale_cpus(state, workload); !stale.empty()) {
      findings.push_back(
          {.subject = subject_of(workload),
           .cpus = stale,
           .per_cpu = true,
           .object = workload.ref.str(),
           .message = fmt::format("listed in {}, though no live pod of profile {} holds them",
                                  workload.ref.str(), workload.profile)});
    }
  }
  return findings;
}

}  // namespace cpuwarden
