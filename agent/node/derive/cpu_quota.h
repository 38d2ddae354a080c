// What a pod's CFS quota should be.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Under a pod-level entry, the containers that share the pod's remainder have entries too.
bool has_cpus_to_itself(const CpuState& state, const std::string& pod_uid,
                        const std::string& container);

// Null unless the pod runs, is not changing, and has its quota and weight from the kubelet alone.
const Pod* pod_with_kubelets_cgroups(const std::string& uid, const CpuState& state,
                                     const KubeletState& kubelet);

// The CPU limits that some release of the kubelet would enforce with a CFS quota. The first is the
// spec's own, and zero stands for no quota.
std::vector<Quantity> allowed_cpu_limits(const Pod& pod, bool may_be_lifted);
std::vector<Quantity> allowed_cpu_limits(const Pod& pod, const Container& container,
                                         bool may_be_lifted);

// The kubelet's conversion, in microseconds.
std::int64_t quota_for(std::int64_t limit_millis, std::int64_t period_us);

}  // namespace cpuwarden
