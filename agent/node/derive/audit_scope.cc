#include "agent/node/derive/audit_scope.h"

#include <algorithm>
#include <iterator>

#include "agent/findings/finding_collector.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/ownership.h"

namespace cpuwarden {
namespace {

// The parts of a snapshot that grow with its pods.
struct PodTables {
  Names names;
  PodCgroups cgroups;
  decltype(Objects::pods) specs;
  decltype(History::pods) history;
  decltype(Writes::cgroups) writes;

  void swap_with(Snapshot& snapshot) {
    std::swap(names, snapshot.names);
    cgroups.swap(snapshot.cgroups);
    specs.swap(snapshot.objects.pods);
    history.swap(snapshot.history.pods);
    writes.swap(snapshot.writes.cgroups);
  }
};

template <typename Map>
void add_keys(const Map& by_pod, PodUids& uids) {
  for (const auto& entry : by_pod) {
    uids.insert(entry.first);
  }
}

template <typename Map>
void copy_entry(const Map& from, const std::string& key, Map& to) {
  if (const auto entry = from.find(key); entry != from.end()) {
    to.insert(*entry);
  }
}

void copy_container_name(const Snapshot& from, const std::string& id, Snapshot& to) {
  if (std::string name = from.names.container(id); !name.empty()) {
    to.names.containers[id] = std::move(name);
  }
}

void copy_writes(const Snapshot& from, const std::string& cgroup, Snapshot& to) {
  const auto& writes = from.writes.cgroups;
  to.writes.cgroups.insert(writes.lower_bound({cgroup, Setting::kCpus}),
                           writes.upper_bound({cgroup, Setting::kQuota}));
}

void copy_pod(const Snapshot& from, const std::string& uid, Snapshot& to) {
  copy_entry(from.names.pods, uid, to.names.pods);
  copy_entry(from.cgroups, uid, to.cgroups);
  copy_entry(from.objects.pods, uid, to.objects.pods);
  copy_entry(from.history.pods, uid, to.history.pods);
  copy_writes(from, uid, to);
  if (const PodCgroup* pod = find_in(from.cgroups, uid)) {
    for (const auto& [id, container] : pod->containers) {
      copy_container_name(from, id, to);
      copy_writes(from, id, to);
    }
  }
}

bool is_empty(const PodCgroup& cgroup) { return cgroup.containers.empty() && !cgroup.has_tasks; }

// An empty orphan matters to one check, which needs only its UID and path.
void copy_empty_cgroups(const Snapshot& from, const PodUids& needed, Snapshot& to) {
  std::size_t orphans = 0;
  for (const auto& [uid, cgroup] : from.cgroups) {
    if (!is_empty(cgroup)) {
      continue;
    }
    if (is_orphan(from, uid) && ++orphans > FindingCollector::kMostDetailed &&
        !needed.contains(uid)) {
      to.more_orphans.push_back({uid, cgroup.path});
    } else {
      to.cgroups.emplace(uid, cgroup);
    }
  }
}

void copy_history(const Snapshot& from, Snapshot& to) {
  for (const auto& [uid, past] : from.history.pods) {
    if (!std::ranges::binary_search(to.more_orphans, uid, {}, &EmptyOrphan::uid)) {
      to.history.pods.emplace_hint(to.history.pods.end(), uid, past);
    }
  }
}

}  // namespace

bool bears_on_ownership(const Snapshot& snapshot, const std::string& uid) {
  const PodCgroup* cgroup = find_in(snapshot.cgroups, uid);
  const Pod* spec =
      snapshot.sources.ok(Source::kKoordinatorCpu) ? find_in(snapshot.objects.pods, uid) : nullptr;
  return (spec != nullptr && spec->annotations.contains(kKoordinatorCpusAnnotation)) ||
         snapshot.claims.pods.contains(uid) || snapshot.memory_ledger.pods.contains(uid) ||
         snapshot.ownership.pinned_by_pod.contains(uid) ||
         std::ranges::any_of(snapshot.history.last_owner,
                             [&](const auto& entry) { return entry.second == uid; }) ||
         (cgroup != nullptr &&
          !pinned_cpus_of(*cgroup, snapshot.ownership.in(Pool::kShared),
                          snapshot.ownership.reserved.value_or({}), snapshot.claims)
               .empty());
}

PodUids pods_bearing_on_ownership(const Snapshot& snapshot) {
  PodUids pods;
  add_keys(snapshot.claims.pods, pods);
  add_keys(snapshot.memory_ledger.pods, pods);
  add_keys(snapshot.ownership.pinned_by_pod, pods);
  for (const auto& [cpu, uid] : snapshot.history.last_owner) {
    pods.insert(uid);
  }
  return pods;
}

bool have_nri_grants_changed(const Snapshot& snapshot) {
  return snapshot.sources.ok(Source::kNri) &&
         merge_claims(snapshot).assigned() != snapshot.claims.assigned();
}

NodeWideInputs NodeWideInputs::of(const Snapshot& snapshot) {
  NodeWideInputs inputs{.kubelet = snapshot.kubelet_config.settings,
                        .online = snapshot.topology.online,
                        .exclusive = snapshot.ownership.in(Pool::kExclusive),
                        .pins = snapshot.claims.pins,
                        .shared = snapshot.claims.shared,
                        .shared_leeway = snapshot.claims.shared_leeway,
                        .memory_nodes = snapshot.numa_memory.size()};
  for (const Source source : kNodeSources) {
    inputs.sources.push_back(snapshot.sources[source].state);
  }
  add_keys(snapshot.claims.pods, inputs.holders);
  add_keys(snapshot.memory_ledger.pods, inputs.holders);
  return inputs;
}

PodUids pods_to_check(const Snapshot& snapshot, PodUids with_findings) {
  PodUids pods = std::move(with_findings);
  pods.insert(snapshot.reread_pods.begin(), snapshot.reread_pods.end());
  add_keys(snapshot.claims.pods, pods);
  add_keys(snapshot.memory_ledger.pods, pods);
  add_keys(snapshot.ownership.pinned_by_pod, pods);
  // A ledger can give a pod other CPUs while nothing else about the pod changes.
  for (const auto& [container, given] : snapshot.claims.confinements) {
    if (!given.cpus.empty()) {
      pods.insert(container.first);
    }
  }
  for (const auto& [device, holders] : devices_held_twice(snapshot.device_ledger)) {
    pods.insert(holders.begin(), holders.end());
  }
  for (const Intrusion& intrusion : snapshot.intrusions) {
    pods.insert(intrusion.account.pod_uid);
  }
  return pods;
}

bool TableCopy::copy_next(const Snapshot& from) {
  switch (copied_++) {
    case 0:
      names_ = from.names;
      return true;
    case 1:
      std::ranges::remove_copy_if(from.cgroups, std::inserter(cgroups_, cgroups_.end()), is_empty,
                                  &PodCgroups::value_type::second);
      return true;
    case 2:
      specs_ = from.objects.pods;
      return true;
    default:
      return false;
  }
}

void TableCopy::move_to(Snapshot& copy) && {
  copy.names = std::move(names_);
  copy.cgroups = std::move(cgroups_);
  copy.objects.pods = std::move(specs_);
}

Snapshot copy_for_audit(Snapshot& snapshot, const PodUids& pods, TableCopy begun) {
  PodTables tables;
  tables.swap_with(snapshot);
  Snapshot copy = snapshot;
  tables.swap_with(snapshot);
  if (snapshot.has_all_pods) {
    while (begun.copy_next(snapshot)) {
    }
    std::move(begun).move_to(copy);
    copy_empty_cgroups(snapshot, pods, copy);
    copy_history(snapshot, copy);
    copy.writes = snapshot.writes;
    return copy;
  }
  for (const std::string& uid : pods) {
    copy_pod(snapshot, uid, copy);
  }
  for (const Intrusion& intrusion : snapshot.intrusions) {
    copy_container_name(snapshot, intrusion.account.container_id, copy);
  }
  return copy;
}

}  // namespace cpuwarden
