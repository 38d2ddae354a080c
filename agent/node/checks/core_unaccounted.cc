#include "agent/node/checks/checks.h"

namespace cpuwarden {

Findings check_core_unaccounted(const CpuState& state) {
  const CpuClaims& claims = state.claims;
  if (!claims.pins) {
    return {};
  }
  // Whether reserved CPUs belong in the default set matters only at the kubelet's next start.
  const CpuSet lost =
      state.topology.online - claims.shared - claims.assigned() - state.ownership.reserved.value();
  if (lost.empty()) {
    return {};
  }
  return {{.cpus = lost,
           .per_cpu = true,
           .message = "online, but in neither the shared pool nor any pod's assignment"}};
}

}  // namespace cpuwarden
