// The topology manager's part: it merges what each resource prefers into one set of NUMA nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/base/cpu_set.h"

namespace cpuwarden {

// Bit N stands for NUMA node N.
using NumaMask = std::uint64_t;

inline constexpr int kNumaMaskBits = 64;

NumaMask mask_of(const CpuSet& nodes);
CpuSet nodes_in(NumaMask mask);
// The subsets that are not empty: the fewest nodes first, and then the lowest.
std::vector<NumaMask> subsets_of(NumaMask mask);

struct TopologyHint {
  NumaMask nodes = 0;  // zero for any
  bool is_preferred = false;
};

// The sets of nodes that could hold one resource, in the order of subsets_of().
using TopologyHints = std::vector<TopologyHint>;

// Unset if the policy rejects the request. A resource that has no preference must be left out.
std::optional<TopologyHint> merge_hints(std::string_view policy, NumaMask machine,
                                        const std::vector<TopologyHints>& resources);

}  // namespace cpuwarden
