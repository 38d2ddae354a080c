#include "agent/report/capacity.h"

#include <algorithm>

#include "agent/node/derive/liveness.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

using Nodes = std::map<int, NumaCapacity>;

void add_cores(const Snapshot& snapshot, Nodes& nodes) {
  std::map<std::pair<int, int>, CpuSet> cores;
  for (const auto& [cpu, place] : snapshot.topology.cpus) {
    cores[{place.numa_node, place.core}].add(cpu);
  }
  const Ownership& ownership = snapshot.ownership;
  const CpuSet shared = ownership.in(Pool::kShared);
  const CpuSet owned = ownership.in(Pool::kExclusive) | ownership.in(Pool::kConflict);
  const CpuSet wasted = ownership.in(Pool::kLeaked) | ownership.in(Pool::kStranded);
  for (const auto& [place, threads] : cores) {
    NumaCapacity& node = nodes[place.first];
    const bool is_free = shared.covers(threads);
    node.free_cores += is_free ? 1 : 0;
    node.assigned_cores += threads.intersects(owned) ? 1 : 0;
    node.leaked_cores += !threads.intersects(owned) && threads.intersects(wasted) ? 1 : 0;
    if (snapshot.claims.pins && (is_free || snapshot.kubelet_config.whole_cores_only.is(false))) {
      node.fitting_cpus += (threads & shared).size();
    }
  }
}

// Moves a dead pod's block from assigned to leaked, node by node as the kubelet would release it.
void mark_leaked(const MemoryBlock& block, Nodes& nodes) {
  Bytes left = block.size;
  for (const int id : block.nodes) {
    MemoryCapacity& memory = nodes[id].memory[block.resource];
    const Bytes here = std::min(left, memory.assigned);
    memory.assigned -= here;
    memory.leaked += here;
    left -= here;
  }
}

void add_ledger_memory(const Snapshot& snapshot, Nodes& nodes) {
  for (const auto& [id, node] : snapshot.memory_ledger.nodes) {
    for (const auto& [resource, table] : node.tables) {
      nodes[id].memory[resource] = {
          .free = table.free, .assigned = table.reserved, .system = table.system_reserved};
    }
  }
  CpuSet grouped;  // a node whose memory is grouped with another's admits no single-node pod
  for (const auto& [uid, pod] : snapshot.memory_ledger.pods) {
    const bool is_dead = liveness_of(snapshot, uid) == Liveness::kDead;
    for (const MemoryBlock& block : pod.charged()) {
      if (is_dead) {
        mark_leaked(block, nodes);
      } else if (block.nodes.size() > 1) {
        grouped |= block.nodes;
      }
    }
  }
  for (auto& [id, node] : nodes) {
    node.fitting_cpus = grouped.contains(id) ? 0 : node.fitting_cpus;
    for (auto& [resource, memory] : node.memory) {
      // The next admission frees what has leaked.
      memory.fits = grouped.contains(id) ? 0 : memory.free + memory.leaked;
    }
  }
}

void add_kernel_hugepages(const Snapshot& snapshot, Nodes& nodes) {
  for (const auto& [id, node] : snapshot.numa_memory) {
    for (const auto& [resource, pages] : node.hugepages) {
      nodes[id].memory[resource] = {.free = pages.free,
                                    .assigned = pages.total - std::min(pages.total, pages.free),
                                    .fits = pages.free};
    }
  }
}

}  // namespace

std::map<int, NumaCapacity> numa_capacity(const Snapshot& snapshot) {
  Nodes nodes;
  add_cores(snapshot, nodes);
  (snapshot.memory_ledger.pins() ? add_ledger_memory : add_kernel_hugepages)(snapshot, nodes);
  return nodes;
}

}  // namespace cpuwarden
