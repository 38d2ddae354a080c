// What weight a CPU request calls for.
#pragma once

#include <cstdint>
#include <vector>

#include <set>
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// From cgroup v1's shares to v2's weight. The kubelet and older runtimes have the linear formula.
enum class WeightFormula : std::uint8_t { kLinear, kQuadratic };

bool is_weight_of(Quantity request, CpuWeight weight, WeightFormula formula);

// The requests that some release of the kubelet would weigh the cgroup by, the spec's own first.
// Without a container they are the whole pod's.
std::vector<Quantity> weighed_requests(const Pod& pod, const Container* container);

// Null where a neighbour may set the weights, or the pod is changing.
const Pod* pod_to_weigh(const std::string& uid, const CpuState& state, const KubeletState& kubelet);

// The formulas that this node's containers, or its pods' own cgroups, were weighed by.
std::set<WeightFormula> formulas_in_use(const PodState& state, bool for_containers);
// Each different one. Where no formula is in use, none of the neighbours has a weight to match, and
// the kubelet's formula will do.
std::vector<std::int64_t> weights_for(Quantity request, bool in_shares,
                                      const std::set<WeightFormula>& formulas);

}  // namespace cpuwarden
