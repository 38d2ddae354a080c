#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

Ownership derive_ownership(const Snapshot& snapshot);

// Whether a ledger lists the pod or has listed it, or its containers are pinned without one.
bool holds_resources(const Snapshot& snapshot, const std::string& pod_uid);

// The CPUs that the agent must neither run on nor interrupt.
CpuSet quiet_cpus(const CpuState& state);

}  // namespace cpuwarden
