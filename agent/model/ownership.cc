#include "agent/model/ownership.h"

#include "agent/model/lookup.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {
namespace {

Known<CpuSet> reserved_cpus(const Snapshot& snapshot) {
  const KubeletConfig& config = snapshot.kubelet_config;
  const CpuLedger& ledger = snapshot.cpu_ledger;
  if (!snapshot.sources.ok(Source::kKubeletConfig)) {
    return Known<CpuSet>::unknown(snapshot.sources[Source::kKubeletConfig].detail);
  }
  if (!ledger.pins()) {
    return config.reserved_cpus;
  }
  // The static policy always reserves CPUs, and never assigns them. So a set that its ledger
  // contradicts is not the one that the kubelet runs with.
  Known<CpuSet> reserved = static_reservation(config, snapshot.topology);
  const CpuSet cpus = reserved.value_or({});
  const bool is_left_out = config.reserved_cpus.is({}) && config.strict_reservation.is(true);
  if (reserved.is({}) || cpus.intersects(ledger.assigned()) ||
      (is_left_out && cpus.intersects(ledger.default_set))) {
    return Known<CpuSet>::unknown(
        "the kubelet's checkpoint contradicts its config; see `cpuwarden preflight`, or pass "
        "--reserved-cpus");
  }
  return reserved;
}

// An init container's entry stays for the pod's life, whether or not its CPUs are reused.
CpuSet stranded_cpus(const PodCpus& held, const Pod* pod) {
  if (pod == nullptr || pod->phase != PodPhase::kRunning) {
    return {};
  }
  CpuSet finished;
  CpuSet in_use = held.pod_level;
  for (const auto& [name, cpus] : held.containers) {
    const Container* container = pod->container(name);
    const bool done = container != nullptr && container->role == ContainerRole::kInit &&
                      container->state == ContainerState::kSucceeded;
    (done ? finished : in_use) |= cpus;
  }
  return finished - in_use;
}

// Entries of one pod overlap when an init container's CPUs are reused. The one that stays is meant.
std::string container_on(int cpu, const std::string& uid, const Snapshot& snapshot) {
  const PodCpus& held = snapshot.cpu_ledger.pods.at(uid);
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
  const CpuLedger& ledger = snapshot.cpu_ledger;
  if (reserved.contains(cpu)) {
    return Pool::kReserved;
  }
  if (ledger.policy.empty() && snapshot.sources.failed(Source::kKubeletCpu)) {
    return Pool::kUnknown;
  }
  return !ledger.pins() || ledger.default_set.contains(cpu) ? Pool::kShared : Pool::kUnaccounted;
}

void assign_pods(const Snapshot& snapshot, Ownership& ownership) {
  for (const auto& [uid, held] : snapshot.cpu_ledger.pods) {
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
void find_pinned_containers(const Snapshot& snapshot, Ownership& ownership) {
  const CpuSet shared = ownership.in(Pool::kShared);
  const CpuSet reserved = ownership.reserved.value_or({});
  for (const auto& [uid, pod] : snapshot.cgroups) {
    for (const auto& [id, container] : pod.containers) {
      if (!container.has_tasks || !container.cpus || container.cpus->intersects(reserved)) {
        continue;
      }
      if (shared.empty() || !container.cpus->covers(shared)) {
        ownership.pinned |= *container.cpus;
        ownership.pinned_by_pod[uid] |= *container.cpus;
      }
    }
  }
}

}  // namespace

CpuSet Ownership::in(Pool pool) const {
  CpuSet found;
  for (const auto& [cpu, holder] : cpus) {
    if (holder.pool == pool) {
      found.add(cpu);
    }
  }
  return found;
}

CpuSet Ownership::ownerless() const {
  return (in(Pool::kShared) | in(Pool::kLeaked) | in(Pool::kStranded)) - pinned;
}

Ownership derive_ownership(const Snapshot& snapshot) {
  Ownership ownership;
  ownership.reserved = reserved_cpus(snapshot);
  const CpuSet reserved = ownership.reserved.value_or({});
  for (const int cpu : snapshot.topology.online) {
    ownership.cpus[cpu].pool = pool_without_pods(cpu, snapshot, reserved);
  }
  assign_pods(snapshot, ownership);
  find_pinned_containers(snapshot, ownership);
  return ownership;
}

CpuSet quiet_cpus(const Snapshot& snapshot) {
  const Ownership& ownership = snapshot.ownership;
  return ownership.in(Pool::kExclusive) | ownership.in(Pool::kConflict) | ownership.pinned |
         snapshot.topology.isolated;
}

}  // namespace cpuwarden
