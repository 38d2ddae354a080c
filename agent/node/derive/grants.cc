#include "agent/node/derive/grants.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

HugePageGrants by_spec(const Pod& pod) {
  HugePageGrants grants;
  for (const Container& container : pod.containers) {
    for (const auto& [resource, amount] : container.limits) {
      if (PageSize::from_resource(resource) && amount > Quantity{}) {
        grants.containers[container.name][resource] = amount.units();
        grants.pod.try_emplace(resource);
      }
    }
  }
  const Resources requests = grants.pod.empty() ? Resources{} : pod.scheduled_requests();
  for (auto& [resource, bytes] : grants.pod) {
    bytes = value_in(requests, resource).units();
  }
  return grants;
}

// Without the spec we can't tell which containers run at once, so the pod is owed only the most
// that one of them has.
HugePageGrants by_ledger(const PodMemory& pod) {
  HugePageGrants grants;
  for (const auto& [name, blocks] : pod.containers) {
    for (const MemoryBlock& block : blocks) {
      if (block.resource != kMemory && block.size > 0) {
        grants.containers[name][block.resource] = block.size;
        grants.pod[block.resource] = std::max(grants.pod[block.resource], block.size);
      }
    }
  }
  return grants;
}

}  // namespace

HugePageGrants hugepage_grants(const PodState& state, const MemoryLedger& ledger,
                               const std::string& pod_uid) {
  if (const Pod* pod = pod_spec(state, pod_uid)) {
    return by_spec(*pod);
  }
  const PodMemory* held = find_in(ledger.pods, pod_uid);
  return held != nullptr ? by_ledger(*held) : HugePageGrants{};
}

CpuSet home_nodes(const CpuState& state, const MemoryState& memory, const std::string& pod_uid,
                  const std::string& container) {
  CpuSet nodes = memory.memory_ledger.nodes_of(pod_uid, container);
  const CpuSet* cpus = state.claims.entry(pod_uid, container);
  if (!nodes.empty() || cpus == nullptr) {
    return nodes;
  }
  for (const int cpu : *cpus& state.topology.online) {
    const int id = state.topology.cpus.at(cpu).numa_node;
    // The kernel serves a node without memory from the nearest one that has some.
    if (const NumaMemory* node = find_in(memory.numa_memory, id);
        node != nullptr && node->total == 0) {
      return {};
    }
    nodes.add(id);
  }
  return nodes;
}

}  // namespace cpuwarden
