#include "agent/sources/node_reader.h"

#include <algorithm>
#include <cctype>

#include "agent/node/derive/audit_scope.h"
#include "agent/node/derive/writes.h"
#include "agent/sources/host/procfs.h"

namespace cpuwarden {
namespace {

// Either takes about a quarter of a millisecond.
constexpr int kPodsInAFullPart = 4;
constexpr int kPodsInALightPart = 64;

Host identify_host(const SourceOptions& options) {
  Host host = read_host(options.paths);
  if (!options.node_name.empty()) {
    host.name = options.node_name;
  } else {  // as the kubelet does
    std::ranges::transform(host.name, host.name.begin(), [](char c) { return std::tolower(c); });
  }
  return host;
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
      next_part_ = is_of_changes ? Part::kNames : Part::kPods;
      break;
    case Part::kPods:
      if (!read_some_pods(snapshot)) {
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
  }
}

// False once every pod has been read.
bool NodeReader::read_some_pods(Snapshot& snapshot) {
  const bool is_full = snapshot.depth == Depth::kFull;
  for (int left = is_full ? kPodsInAFullPart : kPodsInALightPart; left > 0; --left) {
    const auto next = tree_.pods().upper_bound(last_pod_read_);
    if (next == tree_.pods().end() || tree_.status().state == SourceState::kError) {
      return false;
    }
    const std::string& uid = last_pod_read_ = next->first;
    if (is_full) {
      tree_.scan_pod(uid);
      unread_pods_.erase(uid);
    }
    const Status read = is_full ? reread_pod_cgroup(tree_, uid, snapshot.cgroups, &cpusets_)
                                : sweep_pod(uid, next->second, snapshot);
    pods_status_ = pods_status_ ? read : pods_status_;
  }
  if (is_full) {
    tree_.take_changed_pods();  // they have just been read
  }
  return true;
}

Status NodeReader::sweep_pod(const std::string& uid, const PodNodes& nodes, Snapshot& snapshot) {
  const PodCgroup* known = find_in(snapshot.cgroups, uid);
  if (known != nullptr && !snapshot.claims.pods.contains(uid)) {
    const auto has_moved = has_pod_moved(tree_.layout(), nodes, *known, snapshot.names, cpusets_);
    if (!has_moved.value_or(false)) {
      return has_moved ? Status{} : propagate(has_moved);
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
  }
  if (snapshot.has_all_pods || !snapshot.reread_pods.empty()) {
    cpusets_.close_removed(tree_);
  }
}

}  // namespace cpuwarden
