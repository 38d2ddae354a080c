#include "agent/sources/node_reader.h"

#include <algorithm>
#include <cctype>

#include "agent/node/derive/audit_scope.h"
#include "agent/node/derive/writes.h"
#include "agent/sources/host/procfs.h"

namespace cpuwarden {
namespace {

// Either takes at most half a millisecond, even when its files are opened for the first time.
constexpr int kPodsInAFullPart = 2;
constexpr int kPodsInALightPart = 3;

Host identify_host(const SourceOptions& options) {
  Host host = read_host(options.paths);
  if (!options.node_name.empty()) {
    host.name = options.node_name;
  } else {  // as the kubelet does
    std::ranges::transform(host.name, host.name.begin(), [](char c) { return std::tolower(c); });
  }
  return host;
}

// No event tells of a container's first task.
bool do_all_have_tasks(const PodCgroup& pod) {
  return std::ranges::all_of(pod.containers, [](const auto& one) { return one.second.has_tasks; });
}

}  // namespace

NodeReader::NodeReader(const SourceOptions& options, bool replay)
    : options_(options),
      read_machine_stage_(make_stage_reader(Stage::kMachine, options)),
      read_pod_stage_(make_stage_reader(Stage::kPods, options)),
      read_ledger_stage_(make_stage_reader(Stage::kLedgers, options)),
      tree_(options.paths.cgroupfs),
      objects_(options, identify_host(options).name, replay) {}

void NodeReader::begin_audit(Snapshot& snapshot) {
  const auto failed = [&](Source source) { return snapshot.sources.failed(source); };
  if (!snapshot.settings.waits() || !snapshot.sources.ok(Source::kCgroups) ||
      std::ranges::any_of(kNodeSources, failed)) {
    snapshot.depth = Depth::kFull;
    snapshot.is_routine = false;
  }
  snapshot.has_all_pods = snapshot.has_all_pods || snapshot.depth == Depth::kFull;
  next_part_ = snapshot.depth == Depth::kChanges ? Part::kTree : Part::kMachine;
  last_pod_read_.clear();
  pods_status_ = {};
}

bool NodeReader::read_next_part(Snapshot& snapshot) {
  const bool is_of_changes = snapshot.depth == Depth::kChanges;
  switch (next_part_) {
    case Part::kMachine:
      read_machine(snapshot);
      next_part_ = Part::kTree;
      break;
    case Part::kTree:
      if (snapshot.depth == Depth::kFull) {
        tree_.scan_around_pods();
        tree_.take_changed_pods();  // every pod is about to be read
      } else {
        reread_pods(snapshot.reread_pods, snapshot);
      }
      if (snapshot.depth == Depth::kLight || snapshot.is_routine) {
        swept_pods_.merge(cpusets_.take_written());
        for (const auto& [uid, held] : snapshot.claims.pods) {
          swept_pods_.insert(uid);
        }
      }
      next_part_ = is_of_changes ? Part::kNames : Part::kPods;
      break;
    case Part::kPods:
      if (!(snapshot.depth == Depth::kFull ? read_some_pods(snapshot)
                                           : sweep_some_pods(snapshot))) {
        end_pods(snapshot);
        next_part_ = Part::kNames;
      }
      break;
    case Part::kNames:
      if (std::set<std::string> all_are_read; snapshot.depth == Depth::kFull) {
        objects_.read(snapshot, all_are_read);
      }
      read_pod_stage_(snapshot);
      next_part_ = is_of_changes ? Part::kNone : Part::kLedgers;
      break;
    case Part::kLedgers:
      read_ledgers(snapshot);
      next_part_ = Part::kNone;
      break;
    case Part::kNone:
      break;
  }
  return next_part_ != Part::kNone;
}

void NodeReader::read_everything(Snapshot& snapshot) {
  begin_audit(snapshot);
  while (read_next_part(snapshot)) {
  }
}

void NodeReader::read_for_restart(Snapshot& snapshot) {
  read_machine(snapshot);
  read_ledgers(snapshot);
}

void NodeReader::read_without_objects(Snapshot& snapshot) {
  read_for_restart(snapshot);
  tree_.scan();
  read_all_cgroups(snapshot);
}

void NodeReader::read_machine(Snapshot& snapshot) {
  snapshot.host = identify_host(options_);
  read_machine_stage_(snapshot);
}

NodeChanges NodeReader::read_changes(const CgroupEvents& events, Snapshot& snapshot) {
  tree_.apply(events);
  NodeChanges changes{.pods = tree_.take_changed_pods()};
  const SourceState before = snapshot.sources[Source::kCgroups].state;
  if (before == SourceState::kOk && tree_.status().state == SourceState::kOk) {
    for (const std::string& uid : changes.pods) {
      if (!snapshot.settings.waits() || !tree_.pods().contains(uid) ||
          bears_on_ownership(snapshot, uid)) {
        reread_pods({uid}, snapshot);
      } else {
        snapshot.cgroups.try_emplace(uid);
        unread_pods_.insert(uid);
      }
    }
  } else if (!changes.pods.empty()) {
    read_all_cgroups(snapshot);
  }
  changes.is_node_wide =
      objects_.read(snapshot, changes.pods) || snapshot.sources[Source::kCgroups].state != before;
  // No event tells of a write to an NRI policy's cache, but it comes before the container's cgroup.
  if (!changes.pods.empty() && !changes.is_node_wide && snapshot.sources.ok(Source::kNri)) {
    read_ledgers(snapshot);
    changes.is_node_wide = have_nri_grants_changed(snapshot);
  }
  return changes;
}

void NodeReader::read_ledgers(Snapshot& snapshot) {
  reread_pods(std::set(unread_pods_), snapshot);
  read_ledger_stage_(snapshot);
}

void NodeReader::read_all_cgroups(Snapshot& snapshot) {
  tree_.take_changed_pods();
  SourceStatus& status = snapshot.sources[Source::kCgroups] = tree_.status();
  if (status.state == SourceState::kError) {
    return;
  }
  if (auto pods = read_pod_cgroups(tree_)) {
    snapshot.cgroups = std::move(*pods);
  } else {
    status = SourceStatus::error(pods.error().message);
  }
}

void NodeReader::reread_pods(const std::set<std::string>& uids, Snapshot& snapshot) {
  for (const std::string& uid : uids) {
    unread_pods_.erase(uid);
    if (const Status read = reread_pod_cgroup(tree_, uid, snapshot.cgroups); !read) {
      snapshot.sources[Source::kCgroups] = SourceStatus::error(read.error().message);
      pods_status_ = read;
    }
    if (const PodCgroup* pod = find_in(snapshot.cgroups, uid);
        pod != nullptr && !pod->containers.empty()) {
      swept_pods_.insert(uid);
    } else {
      swept_pods_.erase(uid);
      cpusets_.forget(uid);
    }
  }
}

// False once every pod has been read.
bool NodeReader::read_some_pods(Snapshot& snapshot) {
  for (int left = kPodsInAFullPart; left > 0; --left) {
    const auto next = tree_.pods().upper_bound(last_pod_read_);
    if (next == tree_.pods().end() || tree_.status().state == SourceState::kError) {
      return false;
    }
    const std::string& uid = last_pod_read_ = next->first;
    tree_.scan_pod(uid);
    const bool is_unread = unread_pods_.erase(uid) > 0;
    const bool has_new_cgroups = !tree_.take_changed_pods().empty();
    const bool is_quiet = snapshot.is_routine && !has_new_cgroups && !is_unread &&
                          cpusets_.has(uid) && !swept_pods_.contains(uid) &&
                          !snapshot.reread_pods.contains(uid);
    const Status read = is_quiet ? reread_quiet_pod(tree_, uid, snapshot.names, snapshot.cgroups)
                                 : reread_pod_cgroup(tree_, uid, snapshot.cgroups);
    pods_status_ = pods_status_ ? read : pods_status_;
    if (const PodCgroup* pod = find_in(snapshot.cgroups, uid);
        pod != nullptr && !pod->containers.empty() &&
        (has_new_cgroups || !do_all_have_tasks(*pod) || !cpusets_.has(uid))) {
      swept_pods_.insert(uid);
    }
  }
  return true;
}

bool NodeReader::sweep_some_pods(Snapshot& snapshot) {
  for (int left = kPodsInALightPart; left > 0; --left) {
    const auto next = swept_pods_.upper_bound(last_pod_read_);
    if (next == swept_pods_.end() || tree_.status().state == SourceState::kError) {
      return false;
    }
    const Status read = sweep_pod(last_pod_read_ = *next, snapshot);
    pods_status_ = pods_status_ ? read : pods_status_;
  }
  return true;
}

Status NodeReader::sweep_pod(const std::string& uid, Snapshot& snapshot) {
  const PodNodes* nodes = find_in(tree_.pods(), uid);
  const PodCgroup* known = find_in(snapshot.cgroups, uid);
  if (nodes == nullptr) {
    swept_pods_.erase(uid);
    return {};
  }
  if (known != nullptr && !snapshot.claims.pods.contains(uid)) {
    // The watch comes before the read, so that no write falls between them.
    const bool is_watched =
        do_all_have_tasks(*known) && cpusets_.watch(tree_.layout(), uid, *nodes);
    const auto has_moved = has_pod_moved(tree_.layout(), *nodes, *known);
    if (!has_moved) {
      return propagate(has_moved);
    }
    if (!*has_moved) {
      if (is_watched) {
        swept_pods_.erase(uid);
      }
      return {};
    }
    snapshot.reread_pods.insert(uid);
  }
  return reread_pod_cgroup(tree_, uid, snapshot.cgroups);
}

void NodeReader::end_pods(Snapshot& snapshot) {
  SourceStatus& status = snapshot.sources[Source::kCgroups] = tree_.status();
  if (status.state != SourceState::kError && !pods_status_) {
    status = SourceStatus::error(pods_status_.error().message);
  }
  if (snapshot.depth == Depth::kFull && status.state != SourceState::kError) {
    tree_.take_changed_pods();
    std::erase_if(snapshot.cgroups,
                  [&](const auto& pod) { return !tree_.pods().contains(pod.first); });
  }
  if (snapshot.has_all_pods) {
    forget_writes_to_gone_cgroups(snapshot);
    std::erase_if(swept_pods_, [&](const std::string& uid) { return !tree_.pods().contains(uid); });
    cpusets_.forget_removed(tree_);
  }
}

}  // namespace cpuwarden
