#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"

namespace cpuwarden {
namespace {

// With pod-level resources, pinning depends on a feature gate, so such pods are left out.
bool may_be_pinned(const Pod& pod, const CpuState& state, const KubeletState& kubelet) {
  return pod.guaranteed && pod.pod_requests.empty() && pod.pod_limits.empty() && !pod.kata &&
         !may_be_a_management_pod(pod, kubelet.kubelet_config) &&
         !value_in(state.claims.practices, pod.uid).decides_pinning && !pod.deleting &&
         pod.phase != PodPhase::kFinished;
}

// The API's status lags, so the container must also have tasks in the kernel.
bool has_started(const Container& container, const PodCgroup& cgroup) {
  return container.state == ContainerState::kRunning &&
         value_in(cgroup.containers, container.id).has_tasks;
}

}  // namespace

Findings check_pinning_missing(const CpuState& state, const KubeletState& kubelet) {
  Findings findings;
  for (const auto& [uid, pod] : state.objects.pods) {
    const PodCgroup* cgroup = find_in(state.cgroups, uid);
    if (!kubelet.cpu_ledger.pins() || cgroup == nullptr || cgroup->kata ||
        !may_be_pinned(pod, state, kubelet)) {
      continue;
    }
    for (const Container& container : pod.containers) {
      const Quantity request = value_in(container.requests, "cpu");
      const CpuSet* held = state.claims.entry(uid, container.name);
      if (request.is_zero() || request != Quantity::from_units(request.units()) ||
          !has_started(container, *cgroup) || (held != nullptr && !held->empty())) {
        continue;
      }
      Finding& finding = findings.emplace_back(Finding{
          .subject = fmt::format("{} {}", uid, container.name),
          .severity = Severity::kCritical,
          .container = container.name,
          .resource = "cpu",
          .expected = request.decimal(),
          .actual = "0",
          .message = fmt::format(
              "Container {} of pod {} is entitled to {} exclusive CPU{}, and the "
              "kubelet's checkpoint gives it none",
              container.name, pod.name.str(), request.units(), request.units() == 1 ? "" : "s")});
      finding.name_pod(uid, state.names);
    }
  }
  return findings;
}

}  // namespace cpuwarden
