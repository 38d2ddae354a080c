#pragma once

#include <optional>

#include "agent/node/state/snapshot.h"
#include "agent/sources/cgroups/cgroup_tree.h"
#include "agent/sources/common/source_options.h"
#include "agent/sources/objects/object_source.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {

// Reads the node's files and API objects into a Snapshot, and records each source's state.
class NodeReader {
 public:
  NodeReader(const SourceOptions& options, bool replay);

  // Reads to the snapshot's depth, and makes the depth full if a light read is not enough.
  void read_everything(Snapshot& snapshot);
  // The machine, the config and both checkpoints: all that the kubelet looks at when it starts.
  void read_for_restart(Snapshot& snapshot);
  // The same, and the cgroups: enough to tell which CPUs are pinned.
  void read_without_objects(Snapshot& snapshot);
  // Reads only what the events name. False if no pod, object or ledger changed.
  bool read_changes(const CgroupEvents& events, bool ledger_changed, Snapshot& snapshot);
  void read_ledgers(Snapshot& snapshot) { read_ledger_stage_(snapshot); }

  CgroupTree& cgroup_tree() { return tree_; }
  ApiThread* api() { return objects_.api(); }

 private:
  void read_cgroups(Snapshot& snapshot);
  bool read_cgroups_lightly(Snapshot& snapshot);
  void read_machine(Snapshot& snapshot);

  const SourceOptions& options_;
  SourceReader read_machine_stage_;
  SourceReader read_pod_stage_;
  SourceReader read_ledger_stage_;
  CgroupTree tree_;
  ObjectSource objects_;
};

}  // namespace cpuwarden
