// The CPU limits that some release of the kubelet would enforce with a CFS quota. The first is the
// spec's own, and zero stands for no quota.
#pragma once

#include <vector>

#include "agent/node/state/pod.h"

namespace cpuwarden {

std::vector<Quantity> allowed_cpu_limits(const Pod& pod, bool has_exclusive_cpus);
std::vector<Quantity> allowed_cpu_limits(const Pod& pod, const Container& container,
                                         bool has_exclusive_cpus);
// The kubelet's conversion, in microseconds.
std::int64_t quota_for(std::int64_t limit_millis, std::int64_t period_us);

}  // namespace cpuwarden
