// Which pods an audit has to look at, so that its cost follows what has changed.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

using PodUids = std::set<std::string>;

// Whether a change of this pod can change who owns a CPU, or when a CPU may be taken back.
bool bears_on_ownership(const Snapshot& snapshot, const std::string& uid);
// Those that did when ownership was last derived.
PodUids pods_bearing_on_ownership(const Snapshot& snapshot);

// Whether an NRI policy's cache, as it was last read, pins other CPUs than were last derived.
bool have_nri_grants_changed(const Snapshot& snapshot);

// What the checks of every pod depend on. While this stays the same, a pod that has not changed and
// had no finding still has none.
struct NodeWideInputs {
  std::vector<SourceState> sources;
  KubeletSettings kubelet;
  CpuSet online;
  CpuSet exclusive;
  bool pins = false;
  CpuSet shared;
  Leeway shared_leeway = Leeway::kNone;
  PodUids holders;
  std::size_t memory_nodes = 0;

  static NodeWideInputs of(const Snapshot& snapshot);
  bool operator==(const NodeWideInputs&) const = default;
};

// The pods that an audit must check: those that it reads again, those that hold something or
// intrude, and `with_findings`.
PodUids pods_to_check(const Snapshot& snapshot, PodUids with_findings);

// The largest tables of a snapshot, for an audit of all pods. They are copied one at a time, so
// that a correction need not wait for all. A change to a pod outdates the copy.
class TableCopy {
 public:
  // False if nothing was left.
  bool copy_next(const Snapshot& from);
  // Leaves out the pod cgroups that hold nothing, since a flood of them is not copied.
  void move_to(Snapshot& copy) &&;

 private:
  int copied_ = 0;
  Names names_;
  PodCgroups cgroups_;
  decltype(Objects::pods) specs_;
};

// The audit worker's copy. It has only `pods`, unless the snapshot's audit is of all pods; then it
// goes on from `begun`. The snapshot is the same afterwards.
Snapshot copy_for_audit(Snapshot& snapshot, const PodUids& pods, TableCopy begun);

}  // namespace cpuwarden
