#include "agent/node/derive/ownership.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/derive/ledgers/kubelet_claims.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

// An init container's entry stays for the pod's life, whether or not its CPUs are reused.
CpuSet stranded_cpus(const PodCpus& held, const Pod* pod) {
  if (pod == nullptr || pod->phase != PodPhase::kRunning) {
    return {};
  }
  CpuSet finished;
  CpuSet in_use = held.pod_level;
  for (const auto by_name = pod->containers_by_name(); const auto& [name, cpus] : held.containers) {
    const Container* container = value_in(by_name, name);
    const bool done = container != nullptr && container->role == ContainerRole::kInit &&
                      container->state == ContainerState::kSucceeded;
    (done ? finished : in_use) |= cpus;
  }
  return finished - in_use;
}

// A pod's entries overlap when an init container's CPUs are reused. The container that keeps
// running is chosen.
std::string container_on(int cpu, const std::string& uid, const Snapshot& snapshot) {
  const PodCpus& held = snapshot.claims.pods.at(uid);
  if (const Pod* spec = pod_spec(snapshot, uid)) {
    for (const Container& container : spec->containers) {
      if (container.role != ContainerRole::kInit &&
          value_in(held.containers, container.name).contains(cpu)) {
        return container.name;
      }
    }
  }
  if (const PodCgroup* pod = find_in(snapshot.cgroups, uid)) {
    for (const auto& [id, cgroup] : pod->containers) {
      std::string name = snapshot.names.container(id);
      const CpuSet* cpus = find_in(held.containers, name);
      if (cgroup.has_tasks && cpus != nullptr && cpus->contains(cpu)) {
        return name;
      }
    }
  }
  for (const auto& [name, cpus] : held.containers) {
    if (cpus.contains(cpu)) {
      return name;
    }
  }
  return {};
}

Pool pool_without_pods(int cpu, const Snapshot& snapshot, const CpuSet& reserved) {
  const CpuClaims& claims = snapshot.claims;
  if (reserved.contains(cpu)) {
    return Pool::kReserved;
  }
  if (claims.is_unknown) {
    return Pool::kUnknown;
  }
  return !claims.pins || claims.shared.contains(cpu) ? Pool::kShared : Pool::kUnaccounted;
}

void assign_pods(const Snapshot& snapshot, Ownership& ownership) {
  for (const auto& [uid, held] : snapshot.claims.pods) {
    const Liveness liveness = liveness_of(snapshot, uid);
    const CpuSet stranded = stranded_cpus(held, pod_spec(snapshot, uid));
    for (const int cpu : held.all() & snapshot.topology.online) {
      CpuHolder& holder = ownership.cpus.at(cpu);
      if (holder.pool != Pool::kUnaccounted) {
        holder.pool = Pool::kConflict;
      } else if (liveness == Liveness::kDead) {
        holder.pool = Pool::kLeaked;
      } else {
        holder.pool = stranded.contains(cpu) ? Pool::kStranded : Pool::kExclusive;
      }
      if (holder.pod_uid.empty() || is_gone(holder.liveness)) {
        holder.pod_uid = uid;
        holder.container = container_on(cpu, uid, snapshot);
        holder.liveness = liveness;
      }
    }
  }
}

// A shared container spans the shared pool, and the reserved CPUs too unless that is forbidden.
CpuSet pinned_cpus_of(const PodCgroup& pod, const CpuSet& shared, const CpuSet& reserved,
                      const CpuClaims& claims) {
  CpuSet pinned;
  for (const auto& [id, container] : pod.containers) {
    if (container.has_tasks && container.cpus && !container.cpus->intersects(reserved) &&
        (shared.empty() || !container.cpus->covers(shared)) &&
        std::ranges::count(claims.pool_cpusets, *container.cpus) == 0) {
      pinned |= *container.cpus;
    }
  }
  return pinned;
}

void find_pinned_containers(const Snapshot& snapshot, Ownership& ownership) {
  const CpuSet shared = ownership.in(Pool::kShared);
  const CpuSet reserved = ownership.reserved.value_or({});
  for (const auto& [uid, pod] : snapshot.cgroups) {
    if (CpuSet pinned = pinned_cpus_of(pod, shared, reserved, snapshot.claims); !pinned.empty()) {
      ownership.pinned |= pinned;
      ownership.pinned_by_pod[uid] = std::move(pinned);
    }
  }
}

}  // namespace

Ownership derive_ownership(const Snapshot& snapshot) {
  Ownership ownership;
  ownership.reserved = kubelet_reserved_cpus(snapshot);
  const CpuSet reserved = ownership.reserved.value_or({});
  for (const int cpu : snapshot.topology.online) {
    ownership.cpus[cpu].pool = pool_without_pods(cpu, snapshot, reserved);
  }
  assign_pods(snapshot, ownership);
  find_pinned_containers(snapshot, ownership);
  return ownership;
}

bool holds_resources(const Snapshot& snapshot, const std::string& pod_uid) {
  return snapshot.lifetimes.pods.contains(pod_uid) ||
         snapshot.ownership.pinned_by_pod.contains(pod_uid);
}

CpuSet quiet_cpus(const CpuState& state) {
  const Ownership& ownership = state.ownership;
  return ownership.in(Pool::kExclusive) | ownership.in(Pool::kConflict) | ownership.pinned |
         state.topology.isolated | state.topology.partitioned.value_or(CpuSet{});
}

}  // namespace cpuwarden
