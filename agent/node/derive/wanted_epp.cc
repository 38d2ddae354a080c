#include "agent/node/derive/wanted_epp.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/power.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

// A failing API may hide a power manager or an annotation, so the flags are not used in its place.
bool ownership_is_certain(const Snapshot& snapshot) {
  const Sources& sources = snapshot.sources;
  return sources.ok(Source::kTopology) && sources.ok(Source::kCgroups) &&
         snapshot.claims.is_current && snapshot.ownership.reserved.is_known() &&
         !sources.failed(Source::kPods) && !sources.failed(Source::kPower);
}

bool has_live_owner(const CpuHolder& holder) {
  return holder.pool == Pool::kExclusive && holder.liveness == Liveness::kAlive;
}

bool is_in_doubt(int cpu, const CpuHolder& holder, const Snapshot& snapshot) {
  const Pool pool = holder.pool;
  return pool == Pool::kUnaccounted || pool == Pool::kConflict || pool == Pool::kUnknown ||
         (pool == Pool::kExclusive && holder.liveness == Liveness::kUnknown) ||
         (!has_live_owner(holder) && snapshot.ownership.pinned.contains(cpu));
}

WriteWhen when_to_take_back(int cpu, const Snapshot& snapshot) {
  const std::string* last_owner = find_in(snapshot.lifetimes.last_owner, cpu);
  return last_owner != nullptr && was_seen_to_go(snapshot, *last_owner) &&
                 snapshot.claims.lagging_keeper.empty()
             ? WriteWhen::kAtOnce
             : WriteWhen::kAfterGrace;
}

WantedEpp wanted_by_flags(int cpu, const CpuHolder& holder, const Snapshot& snapshot) {
  const EppPolicy& policy = snapshot.settings.epp;
  if (holder.pool == Pool::kReserved) {
    return {.value = policy.reserved, .declared_by = "--epp.reserved"};
  }
  if (!has_live_owner(holder)) {
    return {.value = policy.shared,
            .declared_by = "--epp.shared",
            .write = when_to_take_back(cpu, snapshot)};
  }
  WantedEpp wanted{
      .value = policy.exclusive, .declared_by = "--epp.exclusive", .write = WriteWhen::kAtOnce};
  const Pod* pod = pod_spec(snapshot, holder.pod_uid);
  if (pod == nullptr) {  // the pod, and so its annotation, may not have arrived from the API yet
    return snapshot.sources.ok(Source::kPods) && !policy.annotation_namespaces.empty() ? WantedEpp{}
                                                                                       : wanted;
  }
  const std::string asked = value_in(pod->annotations, kEppAnnotation);
  if (policy.annotation_namespaces.contains(pod->name.ns) && is_epp_name(asked)) {
    wanted.value = asked;
    wanted.declared_by = kEppAnnotation;
  }
  return wanted;
}

WantedEpp wanted_by_profile(const std::string& name, const PowerWorkload& shared,
                            const Snapshot& snapshot) {
  const PowerProfile* profile = profile_for(snapshot.objects, shared, name);
  if (profile == nullptr || !is_epp_name(profile->epp)) {
    return {};
  }
  return {.value = profile->epp, .declared_by = "power profile " + name};
}

// The manager writes these values itself, so it is given the grace to do so.
WantedEpp wanted_by_manager(int cpu, const CpuHolder& holder, const Snapshot& snapshot) {
  const PowerWorkload* shared = shared_workload(snapshot.objects);
  if (shared == nullptr) {
    return {};
  }
  for (const ReservedPool& pool : shared->reserved) {
    if (pool.cpus.contains(cpu)) {
      return has_live_owner(holder) ? WantedEpp{}
                                    : wanted_by_profile(pool.profile, *shared, snapshot);
    }
  }
  if (!has_live_owner(holder)) {
    return wanted_by_profile(shared->profile, *shared, snapshot);
  }
  // The manager lets go of a pod as soon as its deletion begins.
  const Pod* pod = pod_spec(snapshot, holder.pod_uid);
  const Container* container = pod != nullptr ? pod->container(holder.container) : nullptr;
  if (container == nullptr || pod->deleting || container->role == ContainerRole::kInit) {
    return {};
  }
  const std::string asked = profile_asked_by(*pod, *container, shared->ref.type.group);
  WantedEpp wanted = wanted_by_profile(asked.empty() ? shared->profile : asked, *shared, snapshot);
  wanted.may_lower = !asked.empty();
  // The manager does not know of the agent's write, and may think that this CPU needs none. Once
  // the manager has written the CPU itself, it may know of a deletion that the agent's cache does
  // not show.
  const std::string written = value_in(snapshot.epp_history, cpu).written;
  if (!asked.empty() && !written.empty() && written == value_in(snapshot.cpufreq, cpu).epp) {
    wanted.write = WriteWhen::kAtOnce;
  }
  return wanted;
}

bool is_pinned_by_another(int cpu, const std::string& owner, const Ownership& ownership) {
  return std::ranges::any_of(ownership.pinned_by_pod, [&](const auto& entry) {
    return entry.second.contains(cpu) && entry.first != owner;
  });
}

// One write changes every CPU of a cpufreq policy, so they must all want it, and the most
// cautious of them says when.
std::map<int, WantedEpp> agreed_within_policies(const std::map<int, WantedEpp>& wanted,
                                                const Snapshot& snapshot) {
  std::map<int, WantedEpp> agreed;
  for (auto [cpu, mine] : wanted) {
    bool unanimous = true;
    for (const int other : snapshot.topology.online& value_in(snapshot.cpufreq, cpu).policy) {
      const WantedEpp theirs = value_in(wanted, other);
      unanimous = unanimous && theirs.value == mine.value;
      mine.write = std::max(mine.write, theirs.write);
      mine.may_lower = mine.may_lower && theirs.may_lower;
    }
    if (unanimous) {
      agreed.emplace(cpu, std::move(mine));
    }
  }
  return agreed;
}

}  // namespace

bool epp_is_declared(const PodState& state) {
  return state.settings.epp.declared() || power_manager_applies(state);
}

std::map<int, WantedEpp> derive_wanted_epp(const Snapshot& snapshot) {
  if (!ownership_is_certain(snapshot)) {
    return {};
  }
  const auto wanted_by = power_manager_applies(snapshot) ? wanted_by_manager : wanted_by_flags;
  std::map<int, WantedEpp> all;
  for (const auto& [cpu, holder] : snapshot.ownership.cpus) {
    WantedEpp wanted =
        is_in_doubt(cpu, holder, snapshot) ? WantedEpp{} : wanted_by(cpu, holder, snapshot);
    if (has_live_owner(holder)) {
      wanted.pod_uid = holder.pod_uid;
      wanted.may_lower =
          wanted.may_lower && !is_pinned_by_another(cpu, holder.pod_uid, snapshot.ownership);
    }
    if (holder.liveness == Liveness::kMissing || !snapshot.claims.allows_writes) {
      wanted.write = WriteWhen::kNotYet;
    }
    if (!wanted.value.empty()) {
      all.emplace(cpu, std::move(wanted));
    }
  }
  return agreed_within_policies(all, snapshot);
}

}  // namespace cpuwarden
