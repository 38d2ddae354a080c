#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

Ownership derive_ownership(const Snapshot& snapshot);

// The CPUs that the agent must neither run on nor interrupt.
CpuSet quiet_cpus(const CpuState& state);

}  // namespace cpuwarden
