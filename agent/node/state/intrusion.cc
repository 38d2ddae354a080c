#include "agent/node/state/intrusion.h"

#include <algorithm>
#include <array>

#include "agent/base/text.h"

namespace cpuwarden {

// A runtime starts itself anew through /proc/self/exe, and then from a sealed copy. The kernel
// names that copy after its memfd, or before Linux 6.14 after its descriptor's number.
bool is_container_runtime(std::string_view process) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"runc", "crun", "conmon", "exe", "runc_clon", "crun_clon"});
  strip_prefix(process, "memfd:");
  const std::string_view program = process.substr(0, process.find_first_of(": "));
  return std::ranges::count(kNames, program) > 0 || parse_number<unsigned>(program).has_value();
}

// A tenant chooses its processes' names, so only a name on the host is believed.
std::string_view advice_for_intruder(UsedBy by, std::string_view process) {
  if (by == UsedBy::kKernel) {
    return "Keep kernel work off these CPUs with isolcpus, nohz_full and the workqueue cpumask.";
  }
  if (by == UsedBy::kPod) {
    return "Look for a cpuset_drift finding on the intruding pod, and repair that. Without one, it "
           "was the pod's sandbox or its runtime, which CRI-O confines with infra_ctr_cpuset.";
  }
  if (is_container_runtime(process)) {
    return "The container runtime runs here briefly when it starts a container, an exec or an exec "
           "probe. If that recurs, replace exec probes, or confine the runtime with CRI-O's "
           "infra_ctr_cpuset or, on cgroup v2, the AllowedCPUs= of its unit.";
  }
  return "The kubelet confines only containers. On cgroup v2, keep host services off these CPUs "
         "with systemd's AllowedCPUs=.";
}

}  // namespace cpuwarden
