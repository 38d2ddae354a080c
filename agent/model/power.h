// What a power manager's objects mean for this node.
#pragma once

#include <string>

#include "agent/model/objects.h"

namespace cpuwarden {

struct Snapshot;

// Then its objects, not the flags, say what EPP is wanted.
bool power_manager_applies(const Snapshot& snapshot);
// Null if there is none, or if several disagree.
const PowerWorkload* shared_workload(const Objects& objects);
// The profile of that name beside the workload, or null.
const PowerProfile* profile_for(const Objects& objects, const PowerWorkload& workload,
                                const std::string& name);
CpuSet reserved_by_manager(const Objects& objects);

// Tells its findings from those of the other pools.
std::string subject_of(const PowerWorkload& workload);

// The profile that the manager of this API group gives the container. Empty if none.
std::string profile_asked_by(const Pod& pod, const Container& container, const std::string& group);
// Its listed CPUs that no live pod of its profile holds. A pod of unknown spec may be one.
CpuSet stale_cpus(const Snapshot& snapshot, const PowerWorkload& workload);
// Its listed CPUs that no live pod holds or runs on, whatever its profile. Only these are repaired.
CpuSet unowned_cpus(const Snapshot& snapshot, const PowerWorkload& workload);

}  // namespace cpuwarden
