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
// Each routine audit distrusts the events about another eighth of the pods.
constexpr std::size_t kRoutineTurns = 8;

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
      read_part_of_pod_stage_(make_part_reader(options)),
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
  routine_audits_ += snapshot.is_routine ? 1 : 0;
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
      if (snapshot.depth == Depth::kLight || snapshot.is_routine) {
        choose_swept_pods(snapshot);
      }
      if (snapshot.depth == Depth::kFull) {
        tree_.scan_around_pods();
        tree_.take_changed_pods();  // every pod is about to be read
      } else {
        reread_pods(snapshot.reread_pods, snapshot);
      }
      next_part_ = is_of_changes ? Part::kNames : Part::kPods;
      break;
    case Part::kPods:
      if (!(snapshot.depth == Depth::kFull ? read_some_pods(snapshot)
                                           : sweep_some_pods(snapshot))) {
        end_pods(snapshot);
        next_part_ = snapshot.depth == Depth::kFull ? Part::kObjects : Part::kNames;
      }
      break;
    case Part::kObjects: {
      std::set<std::string> all_are_read;
      objects_.read(snapshot, all_are_read);
      next_part_ = Part::kNames;
      break;
    }
    case Part::kNames:
      if (!read_part_of_pod_stage_(snapshot)) {
        read_pod_stage_(snapshot);
        next_part_ = is_of_changes ? Part::kNone : Part::kLedgers;
      }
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
      settings_.forget(uid);
    }
  }
}

void NodeReader::choose_swept_pods(const Snapshot& snapshot) {
  WrittenPods written = settings_.take_written();
  swept_pods_.merge(written.cpusets);
  swept_pods_.insert(written.limits.begin(), written.limits.end());
  rewritten_pods_.merge(written.limits);
  for (const auto& [uid, held] : snapshot.claims.pods) {
    swept_pods_.insert(uid);
  }
}

// Events tell of every change to a watched pod's cgroups, except that its tasks have gone.
bool NodeReader::is_unchanged(const std::string& uid, const PodNodes& nodes,
                              const Snapshot& snapshot) const {
  const PodCgroup* known = find_in(snapshot.cgroups, uid);
  return known != nullptr && settings_.has(uid) && !unread_pods_.contains(uid) &&
         !swept_pods_.contains(uid) && !read_before_watch_.contains(uid) &&
         !snapshot.reread_pods.contains(uid) && do_all_have_tasks(*known) &&
         is_still_running(tree_.layout(), nodes, *known, snapshot.names);
}

// False once every pod has been read.
bool NodeReader::read_some_pods(Snapshot& snapshot) {
  for (int left = kPodsInAFullPart; left > 0; --left) {
    const auto next = tree_.pods().upper_bound(last_pod_read_);
    if (next == tree_.pods().end() || tree_.status().state == SourceState::kError) {
      return false;
    }
    const std::string& uid = last_pod_read_ = next->first;
    if (snapshot.is_routine &&
        (std::hash<std::string>()(uid) + routine_audits_) % kRoutineTurns != 0 &&
        is_unchanged(uid, next->second, snapshot)) {
      continue;
    }
    tree_.scan_pod(uid);
    unread_pods_.erase(uid);
    const bool has_new_cgroups = !tree_.take_changed_pods().empty();
    const Status read = reread_pod_cgroup(tree_, uid, snapshot.cgroups);
    pods_status_ = pods_status_ ? read : pods_status_;
    if (const PodCgroup* pod = find_in(snapshot.cgroups, uid);
        pod != nullptr && !pod->containers.empty() &&
        (has_new_cgroups || !do_all_have_tasks(*pod) || !settings_.has(uid))) {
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
  const bool is_rewritten = rewritten_pods_.erase(uid) > 0;
  if (nodes == nullptr) {
    swept_pods_.erase(uid);
    return {};
  }
  if (is_rewritten) {
    snapshot.reread_pods.insert(uid);
  } else if (known != nullptr && !snapshot.claims.pods.contains(uid)) {
    // The watch comes before the read, so that no write falls between them.
    const bool is_watched =
        do_all_have_tasks(*known) && settings_.watch(tree_.layout(), uid, *nodes);
    if (is_watched && !snapshot.reread_pods.contains(uid)) {
      read_before_watch_.insert(uid);
    }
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
    read_before_watch_.clear();
    rewritten_pods_.clear();
    std::erase_if(snapshot.cgroups,
                  [&](const auto& pod) { return !tree_.pods().contains(pod.first); });
  }
  if (snapshot.has_all_pods) {
    forget_writes_to_gone_cgroups(snapshot);
    std::erase_if(swept_pods_, [&](const std::string& uid) { return !tree_.pods().contains(uid); });
    settings_.forget_removed(tree_);
  }
}

}  // namespace cpuwarden
