#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// With `only`, the other pods' cgroups are taken to be unchanged, and to have pinned nothing.
Ownership derive_ownership(const Snapshot& snapshot, const std::set<std::string>* only = nullptr);

// The CPUs that the agent must neither run on nor interrupt.
CpuSet quiet_cpus(const CpuState& state);

// The CPUs that the pod's running containers are confined to, whatever a ledger says.
CpuSet pinned_cpus_of(const PodCgroup& pod, const CpuSet& shared, const CpuSet& reserved,
                      const CpuClaims& claims);

}  // namespace cpuwarden
