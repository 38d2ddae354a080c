// The balloons policy of NRI. It does not save its cache after it has moved containers, so only
// overlaps among the cpusets in force are evidence of a fault.
#pragma once

#include <vector>

#include "agent/node/derive/claims.h"

namespace cpuwarden {

std::vector<CpuClaim> balloon_claims(const Snapshot& snapshot);

}  // namespace cpuwarden
