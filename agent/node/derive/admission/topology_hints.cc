#include "agent/node/derive/admission/topology_hints.h"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

namespace cpuwarden {
namespace {

// A set counts as preferred only if every resource prefers exactly that one.
std::optional<NumaMask> preferred_by_all(const std::vector<TopologyHints>& resources) {
  for (const TopologyHint& candidate : resources.front()) {
    const auto prefers = [&](const TopologyHint& hint) {
      return hint.is_preferred && hint.nodes == candidate.nodes;
    };
    if (std::ranges::all_of(resources, [&](const TopologyHints& hints) {
          return std::ranges::any_of(hints, prefers);
        })) {
      return candidate.nodes;
    }
  }
  return std::nullopt;
}

// The intersection of one hint of each resource that comes closest, from below, to the number of
// nodes that the widest resource needs.
NumaMask best_intersection(NumaMask machine, const std::vector<TopologyHints>& resources) {
  std::set<NumaMask> candidates = {machine};
  int needed = 0;
  for (const TopologyHints& hints : resources) {
    if (hints.empty()) {
      continue;
    }
    needed = std::max(needed, std::popcount(hints.front().nodes));
    for (const NumaMask earlier : std::exchange(candidates, {})) {
      for (const TopologyHint& hint : hints) {
        candidates.insert(earlier & hint.nodes);
      }
    }
    candidates.erase(0);
  }
  const auto rank = [&](NumaMask mask) {
    const int excess = std::popcount(mask) - needed;
    return std::tuple(excess > 0, excess > 0 ? excess : -excess, mask);
  };
  return candidates.empty() ? machine : std::ranges::min(candidates, {}, rank);
}

}  // namespace

NumaMask mask_of(const CpuSet& nodes) {
  NumaMask mask = 0;
  for (const int node : nodes) {
    mask |= node < kNumaMaskBits ? NumaMask{1} << static_cast<unsigned>(node) : 0;
  }
  return mask;
}

CpuSet nodes_in(NumaMask mask) {
  CpuSet nodes;
  for (; mask != 0; mask &= mask - 1) {
    nodes.add(std::countr_zero(mask));
  }
  return nodes;
}

std::vector<NumaMask> subsets_of(NumaMask mask) {
  std::vector<NumaMask> subsets;
  for (NumaMask subset = mask; subset != 0; subset = (subset - 1) & mask) {
    subsets.push_back(subset);
  }
  std::ranges::sort(subsets, {}, [](NumaMask one) { return std::pair(std::popcount(one), one); });
  return subsets;
}

std::optional<TopologyHint> merge_hints(std::string_view policy, NumaMask machine,
                                        const std::vector<TopologyHints>& resources) {
  if (policy == "none") {
    return TopologyHint{};
  }
  const auto preferred = resources.empty() ? machine : preferred_by_all(resources);
  if (policy == "single-numa-node") {
    if (!preferred || (!resources.empty() && !std::has_single_bit(*preferred))) {
      return std::nullopt;
    }
    return TopologyHint{*preferred == machine ? 0 : *preferred, true};
  }
  if (preferred) {
    return TopologyHint{*preferred, true};
  }
  if (policy == "restricted") {
    return std::nullopt;
  }
  return TopologyHint{best_intersection(machine, resources), false};
}

}  // namespace cpuwarden
