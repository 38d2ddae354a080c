#include "agent/node/checks/checks.h"

namespace cpuwarden {

// Without strict reservation the default set includes the reserved CPUs, and shared containers
// run there by design.
Findings check_shared_pool_low(const CpuState& state) {
  const CpuClaims& claims = state.claims;
  if (!claims.pins || claims.shared.intersects(state.topology.online)) {
    return {};
  }
  return {
      {.message = "No online CPU is left in the shared pool for containers that are not pinned"}};
}

}  // namespace cpuwarden
