#pragma once

#include <optional>
#include <set>
#include <string>

#include "agent/node/state/snapshot.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/cgroups/setting_watch.h"
#include "agent/sources/common/source_options.h"
#include "agent/sources/objects/object_source.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {

struct NodeChanges {
  std::set<std::string> pods;  // by UID
  bool is_node_wide = false;   // a source's state, an object that is no pod, or an NRI grant
};

// Reads the node's files and API objects into a Snapshot, and records each source's state.
class NodeReader {
 public:
  NodeReader(const SourceOptions& options, bool replay);

  // An audit's reading comes in short parts, so that events can be handled in between. This sets
  // it up, and makes the snapshot's depth full if less is not enough.
  void begin_audit(Snapshot& snapshot);
  // False once nothing is left. It adds the pods that it finds changed to `reread_pods`.
  bool read_next_part(Snapshot& snapshot);
  // Both of those at once.
  void read_everything(Snapshot& snapshot);

  // The machine, the config and both checkpoints: all that the kubelet looks at when it starts.
  void read_for_restart(Snapshot& snapshot);
  // The same, and the cgroups: enough to tell which CPUs are pinned.
  void read_without_objects(Snapshot& snapshot);
  // Takes in the cgroups that came and went, and the objects that are new. The files of a pod that
  // holds nothing are left for the next audit, or for read_ledgers().
  NodeChanges read_changes(const CgroupEvents& events, Snapshot& snapshot);
  void read_ledgers(Snapshot& snapshot);

  CgroupTree& cgroup_tree() { return tree_; }
  [[nodiscard]] const CgroupTree& cgroup_tree() const { return tree_; }
  ApiThread* api() { return objects_.api(); }

 private:
  enum class Part : std::uint8_t { kMachine, kTree, kPods, kObjects, kNames, kLedgers, kNone };

  void read_machine(Snapshot& snapshot);
  void read_all_cgroups(Snapshot& snapshot);
  void reread_pods(const std::set<std::string>& uids, Snapshot& snapshot);
  void choose_swept_pods(const Snapshot& snapshot);
  [[nodiscard]] bool is_unchanged(const std::string& uid, const PodNodes& nodes,
                                  const Snapshot& snapshot) const;
  bool read_some_pods(Snapshot& snapshot);
  bool sweep_some_pods(Snapshot& snapshot);
  Status sweep_pod(const std::string& uid, Snapshot& snapshot);
  void end_pods(Snapshot& snapshot);

  const SourceOptions& options_;
  SourceReader read_machine_stage_;
  PartReader read_part_of_pod_stage_;
  SourceReader read_pod_stage_;
  SourceReader read_ledger_stage_;
  CgroupTree tree_;
  SettingWatch settings_;
  ObjectSource objects_;

  std::set<std::string> unread_pods_;
  std::set<std::string> swept_pods_;         // no event would tell of every change to these
  std::set<std::string> rewritten_pods_;     // swept, and to be read whole
  std::set<std::string> read_before_watch_;  // a write to their quotas may have gone unseen
  std::size_t routine_audits_ = 0;
  Part next_part_ = Part::kNone;
  std::string last_pod_read_;
  Status pods_status_;
};

}  // namespace cpuwarden
