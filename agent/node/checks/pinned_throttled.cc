#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/cpu_quota.h"

namespace cpuwarden {

Findings check_pinned_throttled(const CpuState& state, const CounterState& counters) {
  const auto is_throttled = [&](const std::string& path) {
    return counters.counter_trends.is_rising(throttling_key(path), state.now.monotonic);
  };
  Findings findings;
  for (const RunningContainer& container : running_containers(state)) {
    const CpuSet* cpus = state.claims.entry(container.pod_uid, container.name);
    const bool by_own_quota = is_throttled(container.cgroup.path);
    if (!has_cpus_to_itself(state, container.pod_uid, container.name) ||
        (!by_own_quota && !is_throttled(container.pod.path))) {
      continue;
    }
    const auto& quota =
        by_own_quota ? container.cgroup.details.quota : container.pod.details->quota;
    findings.push_back(container.as_subject_of(
        {.cpus = *cpus,
         .resource = "cpu",
         .actual = quota ? quota->str() : "",
         .writer = state.writes.to_container(container.pod_uid, container.id, Setting::kQuota),
         .message = fmt::format("{} has {} to itself, and is being throttled by {} CFS quota",
                                container.describe(state.names), cpus->phrase(),
                                by_own_quota ? "its" : "its pod's")},
        state.names));
  }
  return findings;
}

}  // namespace cpuwarden
