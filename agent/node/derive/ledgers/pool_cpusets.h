#pragma once

#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Unlike the kubelet, other owners keep unpinned pods to parts of the shared pool, and do not
// record which. These are the cpusets that two pods have, or that span most of the pool. They are
// no sign of a pinned pod.
std::vector<CpuSet> find_pool_cpusets(const PodState& state, const CpuClaims& claims);

}  // namespace cpuwarden
