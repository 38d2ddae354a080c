#pragma once

#include <set>
#include <string>

#include "agent/kube/api.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct InputChanges {
  std::set<std::string> pods;  // those whose cgroups or spec changed, by UID
  bool is_node_wide = false;   // something changed that bears on every pod
  CpuSet rewritten_cpus;       // another process was seen to write their EPP
};

// Where the reactor learns about the node. The simulation has its own implementation.
class NodeInput {
 public:
  virtual ~NodeInput() = default;

  // Sets up an audit's reading. It makes the snapshot's depth full if less is not enough.
  virtual void begin_audit(Snapshot& snapshot) = 0;
  // Does a short part of that reading, with the ledgers last. False once nothing is left.
  virtual bool read_next_part(Snapshot& snapshot) = 0;
  // Reads only what the events since the last call name.
  virtual InputChanges read_changes(bool ledger_changed, Snapshot& snapshot) = 0;
  virtual void read_ledgers(Snapshot& snapshot) = 0;
  // Call it with a derived snapshot after each read, so that tracing knows who owns each CPU.
  virtual void follow_owners(const Snapshot& snapshot) = 0;
  // The cheaper call, after a read that can't have changed an owner.
  virtual void follow_cgroups(const Snapshot& snapshot) { follow_owners(snapshot); }
  // Adds who has intruded on the exclusive CPUs, and what has stalled their owners.
  virtual void read_intrusions(Snapshot& snapshot) = 0;
  // Null without an API server.
  virtual ApiQueue* api() = 0;
};

}  // namespace cpuwarden
