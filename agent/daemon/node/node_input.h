#pragma once

#include "agent/kube/api.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct InputChanges {
  bool needs_derive = false;  // a pod, an object or a ledger changed
  bool needs_audit = false;   // something else changed, which only an audit would see
  CpuSet rewritten_cpus;      // another process was seen to write their EPP
};

// Where the reactor learns about the node. The simulation has its own implementation.
class NodeInput {
 public:
  virtual ~NodeInput() = default;

  // Reads all that ownership depends on. Makes the snapshot's depth full if a light read is not
  // enough.
  virtual InputChanges read_all(Snapshot& snapshot) = 0;
  // Reads only what the events since the last read name.
  virtual InputChanges read_changes(bool ledger_changed, Snapshot& snapshot) = 0;
  virtual void read_ledgers(Snapshot& snapshot) = 0;
  // Call it with a derived snapshot after each read, so that tracing knows who owns each CPU.
  virtual void follow_owners(const Snapshot& snapshot) = 0;
  // Adds who has intruded on the exclusive CPUs.
  virtual void read_intrusions(Snapshot& snapshot) = 0;
  // Null without an API server.
  virtual ApiQueue* api() = 0;
};

}  // namespace cpuwarden
