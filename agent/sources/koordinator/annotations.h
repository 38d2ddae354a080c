// Koordinator's annotations of a pod, which hold JSON.
#pragma once

#include <optional>
#include <string>

#include "agent/base/cpu_set.h"
#include "agent/node/state/pod.h"

namespace cpuwarden {

// The CPUs that the scheduler gave the pod. Empty if it gave none.
Result<CpuSet> koordinator_cpus_of(const Pod& pod);
// Unset if the pod leaves that to the node's settings.
std::optional<bool> asks_for_quota_burst(const Pod& pod);
// Keeps of either annotation only what the functions above read.
std::string cut_down_koordinator_annotation(const std::string& value);

}  // namespace cpuwarden
