#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"

namespace cpuwarden {

Findings check_pinned_throttled(const CpuState& state, const CounterState& counters) {
  const auto is_throttled = [&](const std::string& path) {
    return counters.counter_trends.is_rising(throttling_key(path), state.now.monotonic);
  };
  Findings findings;
  for (const RunningContainer& container : running_containers(state)) {
    const CpuSet* cpus = state.claims.entry(container.pod_uid, container.name);
    const bool by_own_quota = is_throttled(container.cgroup.path);
    if (cpus == nullptr || (!by_own_quota && !is_throttled(container.pod.path))) {
      continue;
    }
    // Under a pod-level entry, containers that share the remainder have entries too.
    const Pod* pod = pod_spec(state, container.pod_uid);
    if (!state.claims.pods.at(container.pod_uid).pod_level.empty() &&
        (pod == nullptr || pod->container(container.name) == nullptr ||
         value_in(pod->container(container.name)->requests, "cpu") !=
             Quantity::from_units(cpus->size()))) {
      continue;
    }
    const auto& quota = by_own_quota ? container.cgroup.details.quota : container.pod.details.quota;
    findings.push_back(container.as_subject_of(
        {.cpus = *cpus,
         .resource = "cpu",
         .actual = quota ? quota->str() : "",
         .writer = state.writes.to_container(container.pod_uid, container.id, Setting::kQuota),
         .message = fmt::format("{} has {} to itself, and is being throttled by {} CFS quota",
                                container.describe(state.names), cpus->phrase(),
                                by_own_quota ? "its" : "its pod's"),
         .advice = "From Kubernetes 1.33 the kubelet sets no quota on exclusive CPUs, once the pod "
                   "is restarted. Before that, set cpuCFSQuota: false, or use cpu-quota.crio.io "
                   "under CRI-O."},
        state.names));
  }
  return findings;
}

}  // namespace cpuwarden
