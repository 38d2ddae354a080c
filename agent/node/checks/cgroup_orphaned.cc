#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {

Findings check_cgroup_orphaned(const CpuState& state) {
  Findings findings;
  for (const auto& [uid, cgroup] : state.cgroups) {
    if (!is_orphan(state, uid)) {
      continue;
    }
    Finding& finding = findings.emplace_back(Finding{
        .subject = uid,
        .cpus = value_in(state.ownership.pinned_by_pod, uid),
        .object = cgroup.path,
        .message = fmt::format("Pod {} is gone from the API, and its cgroup is still there, {}",
                               state.names.pod(uid).str(),
                               cgroup.has_tasks ? "with running tasks" : "empty"),
        .advice = cgroup.has_tasks
                      ? "It uses CPUs and memory that the scheduler thinks free. See why the "
                        "kubelet has not stopped it, and stop it with `crictl stopp`."
                      : "The kubelet removes it once the pod's volumes are gone. Look in its log "
                        "for a volume that it can't unmount."});
    finding.name_pod(uid, state.names);
  }
  return findings;
}

}  // namespace cpuwarden
