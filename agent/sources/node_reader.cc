#include "agent/sources/node_reader.h"

#include <algorithm>
#include <cctype>

#include "agent/node/derive/writes.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/host/procfs.h"

namespace cpuwarden {
namespace {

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

void NodeReader::read_everything(Snapshot& snapshot) {
  read_machine(snapshot);
  if (!read_cgroups_lightly(snapshot)) {
    snapshot.depth = Depth::kFull;
    tree_.scan();
    read_cgroups(snapshot);
  }
  forget_writes_to_gone_cgroups(snapshot);
  objects_.read(snapshot);
  read_pod_stage_(snapshot);
  read_ledgers(snapshot);
}

void NodeReader::read_for_restart(Snapshot& snapshot) {
  read_machine(snapshot);
  read_ledgers(snapshot);
}

void NodeReader::read_without_objects(Snapshot& snapshot) {
  read_for_restart(snapshot);
  tree_.scan();
  read_cgroups(snapshot);
}

void NodeReader::read_machine(Snapshot& snapshot) {
  snapshot.host = identify_host(options_);
  read_machine_stage_(snapshot);
}

bool NodeReader::read_changes(const CgroupEvents& events, bool ledger_changed, Snapshot& snapshot) {
  if (events.everything) {
    tree_.scan();
  } else {
    for (const CgroupKey folder : events.folders) {
      tree_.relist(folder);
    }
  }
  const std::set<std::string> changed = tree_.take_changed_pods();
  SourceStatus& status = snapshot.sources[Source::kCgroups];
  if (!objects_.read(snapshot) && changed.empty() && !ledger_changed) {
    return false;
  }
  if (status.state != SourceState::kOk || tree_.status().state != SourceState::kOk) {
    read_cgroups(snapshot);
  } else if (const Status read = reread_pod_cgroups(tree_, changed, snapshot.cgroups); !read) {
    status = SourceStatus::error(read.error().message);
  }
  read_ledgers(snapshot);
  return true;
}

void NodeReader::read_cgroups(Snapshot& snapshot) {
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

// False if the node is not at rest after all.
bool NodeReader::read_cgroups_lightly(Snapshot& snapshot) {
  const auto failed = [&](Source source) { return snapshot.sources.failed(source); };
  return snapshot.depth == Depth::kLight && snapshot.settings.waits() &&
         snapshot.sources.ok(Source::kCgroups) && std::ranges::none_of(kNodeSources, failed) &&
         !objects_.read(snapshot) && refresh_pod_cgroups(tree_, snapshot);
}

}  // namespace cpuwarden
