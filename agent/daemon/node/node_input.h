#pragma once

#include <set>
#include <string>

#include "agent/kube/api.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct NodeChanges {
  std::set<std::string> pods;  // the UIDs of the pods whose cgroups or spec changed
  bool is_node_wide = false;   // something changed that bears on every pod
  CpuSet rewritten_cpus;       // another process was seen to write these CPUs' EPP
};

// Where the reactor learns about the node between audits.
class NodeInput {
 public:
  virtual ~NodeInput() = default;

  // The topology, the kubelet's settings and the API objects.
  virtual void read_machine(Snapshot& snapshot) = 0;
  virtual void read_ledgers(Snapshot& snapshot) = 0;
  // Reads only the cgroups and objects that the events since the last call name.
  virtual NodeChanges read_changes(Snapshot& snapshot) = 0;
  virtual void read_pods(const std::set<std::string>& uids, Snapshot& snapshot) = 0;
  // Tracing needs a derived snapshot after each read, to know who owns each CPU.
  virtual void follow_owners(const Snapshot& snapshot) = 0;
  // Adds who has intruded on the exclusive CPUs, what has stalled their owners, and who made pods
  // wait.
  virtual void read_intrusions(Snapshot& snapshot) = 0;
  // Null without an API server.
  virtual ApiQueue* api() = 0;
};

}  // namespace cpuwarden
