#include "agent/node/state/intrusion.h"

namespace cpuwarden {

bool is_container_runtime(std::string_view process) {
  const std::string_view program = process.substr(0, process.find_first_of(": "));
  return program == "runc" || program == "crun" || program == "conmon";
}

std::string_view advice_for_intruder(UsedBy by, std::string_view process, bool is_container) {
  if (by == UsedBy::kKernel) {
    return "Keep kernel work off these CPUs with isolcpus, nohz_full and the workqueue cpumask.";
  }
  if (is_container_runtime(process)) {
    return "The container runtime runs here briefly when it starts a container, an exec or an exec "
           "probe. If that recurs, replace exec probes, or confine the runtime with CRI-O's "
           "infra_ctr_cpuset or the CPUAffinity= of its unit.";
  }
  if (by != UsedBy::kPod) {
    return "The kubelet confines only containers. Keep host services off these CPUs with systemd's "
           "CPUAffinity=.";
  }
  return is_container
             ? "Look for a cpuset_drift finding on the intruding pod, and repair that."
             : "The kubelet does not confine a pod's sandbox. With CRI-O, set infra_ctr_cpuset to "
               "the reserved CPUs.";
}

}  // namespace cpuwarden
