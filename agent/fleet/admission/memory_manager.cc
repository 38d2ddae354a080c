#include "agent/fleet/admission/memory_manager.h"

#include <algorithm>
#include <bit>

#include "agent/base/lookup.h"

namespace cpuwarden {

TopologyHints MemoryManager::hints(const MemoryRequest& request) const {
  TopologyHints hints;
  int narrowest = std::popcount(nodes());
  for (const NumaMask mask : subsets_of(nodes())) {
    const CpuSet group = nodes_in(mask);
    const MemoryRequest reusable = value_in(reusable_, mask);
    bool could_hold = true;
    bool has_room = true;
    for (const auto& [resource, size] : request) {
      could_hold = could_hold && ledger_.sum(group, resource, &MemoryTable::allocatable) >= size;
      has_room = has_room && free_on(mask, resource) + value_in(reusable, resource) >= size;
    }
    narrowest = could_hold ? std::min(narrowest, group.size()) : narrowest;
    if (could_hold && has_room && !crosses_groups(mask)) {
      hints.push_back({mask, group.size() == narrowest});
    }
  }
  return hints;
}

Allocated<NumaMask> MemoryManager::allocate(const MemoryRequest& request, ContainerRole role,
                                            TopologyHint hint) {
  auto mask = choose_nodes(request, hint);
  if (!mask) {
    return mask;
  }
  const CpuSet group = nodes_in(*mask);
  for (const auto& [resource, size] : request) {
    Bytes& reusable = reusable_[*mask][resource];
    const Bytes reused = std::min(reusable, size);
    reusable = role == ContainerRole::kInit ? std::max(reusable, size) : reusable - reused;
    Bytes left = size - reused;
    for (const int id : group) {
      MemoryNode& node = ledger_.nodes[id];
      ++node.assignments;
      node.cells = group;
      Bytes& free = node.tables[resource].free;
      const Bytes here = std::min(left, free);
      free -= here;
      left -= here;
    }
  }
  return mask;
}

NumaMask MemoryManager::nodes() const {
  NumaMask mask = 0;
  for (const auto& [id, node] : ledger_.nodes) {
    mask |= mask_of({id});
  }
  return mask;
}

Bytes MemoryManager::free_on(NumaMask mask, const std::string& resource) const {
  return ledger_.sum(nodes_in(mask), resource, &MemoryTable::free);
}

NumaMask MemoryManager::group_of(int node) const {
  const MemoryNode* found = find_in(ledger_.nodes, node);
  return found != nullptr && found->assignments > 0 ? mask_of(found->cells) : 0;
}

// All the blocks on a node must span the same nodes.
bool MemoryManager::crosses_groups(NumaMask mask) const {
  for (const int node : nodes_in(mask)) {
    if (group_of(node) != 0 && group_of(node) != mask) {
      return true;
    }
  }
  return false;
}

// The merged hint stands if it has room. Otherwise the narrowest own hint around it does.
Allocated<NumaMask> MemoryManager::choose_nodes(const MemoryRequest& request,
                                                TopologyHint hint) const {
  const auto refuse = [](const char* cause) {
    return std::unexpected(Rejection{kUnexpectedAdmissionError, cause});
  };
  if (hint.nodes != 0 && std::ranges::all_of(request, [&](const auto& asked) {
        return free_on(hint.nodes, asked.first) >= asked.second;
      })) {
    // The kubelet does not repeat this test for a single node.
    if (!std::has_single_bit(hint.nodes) && crosses_groups(hint.nodes)) {
      return refuse("its memory would have to span NUMA nodes that hold other pods' memory");
    }
    return hint.nodes;
  }
  const TopologyHints own = hints(request);
  const auto wider = std::ranges::find_if(
      own, [&](const TopologyHint& one) { return (one.nodes & hint.nodes) == hint.nodes; });
  if (wider == own.end()) {
    return refuse(own.empty() ? "no NUMA node, or group that may be formed, has that memory free"
                              : "the NUMA nodes chosen for its CPUs can't give that memory");
  }
  if (hint.is_preferred && !wider->is_preferred) {
    return refuse("its memory would have to span more NUMA nodes than the policy allows");
  }
  return wider->nodes;
}

}  // namespace cpuwarden
