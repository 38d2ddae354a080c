#pragma once

#include <optional>

#include "agent/app/kubelet_reader.h"
#include "agent/app/object_source.h"
#include "agent/app/options.h"
#include "agent/kernel/cgroup_tree.h"
#include "agent/kernel/observer.h"
#include "agent/kernel/topology.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {

// Reads the node's files and API objects into a Snapshot, and records each source's state.
class NodeReader {
 public:
  NodeReader(const Options& options, bool replay);

  // To the snapshot's depth, which it makes full if a light read will not do.
  void read_everything(Snapshot& snapshot);
  // The machine, the config and both checkpoints: all that the kubelet looks at when it starts.
  void read_for_restart(Snapshot& snapshot);
  // Reads what the hints name. False if no pod, object or ledger changed.
  bool read_changes(const Hints& hints, bool ledger_changed, Snapshot& snapshot);

  CgroupTree& cgroup_tree() { return tree_; }
  ApiThread* api() { return objects_.api(); }

 private:
  void read_cgroups(Snapshot& snapshot);
  bool read_cgroups_lightly(Snapshot& snapshot);
  void read_machine(Snapshot& snapshot);
  void read_ledgers(Snapshot& snapshot) const;
  void read_names(Snapshot& snapshot) const;

  const Options& options_;
  KubeletReader kubelet_;
  TopologyReader topology_;
  CgroupTree tree_;
  ObjectSource objects_;
};

}  // namespace cpuwarden
