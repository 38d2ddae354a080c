// What a power manager's objects mean for this node.
#pragma once

#include <string>

#include "agent/node/state/objects.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// True if a power manager manages this node. Its objects, not the flags, then say what EPP is
// wanted.
bool power_manager_applies(const PodState& state);
// Null if there is none, or if several disagree.
const PowerWorkload* shared_workload(const Objects& objects);
// The profile of that name beside the workload, or null.
const PowerProfile* profile_for(const Objects& objects, const PowerWorkload& workload,
                                const std::string& name);
CpuSet reserved_by_manager(const Objects& objects);

// The subject of a workload's findings, which differs for each pool.
std::string subject_of(const PowerWorkload& workload);

// The profile that the manager of this API group gives the container. Empty if none.
std::string profile_asked_by(const Pod& pod, const Container& container, const std::string& group);
// The workload's CPUs that no live pod of its profile holds. A pod whose spec is unknown may be of
// that profile.
CpuSet stale_cpus(const CpuState& state, const PowerWorkload& workload);
// The workload's CPUs that no live pod holds or runs on, whatever its profile. Only these are
// repaired.
CpuSet unowned_cpus(const CpuState& state, const PowerWorkload& workload);

}  // namespace cpuwarden
