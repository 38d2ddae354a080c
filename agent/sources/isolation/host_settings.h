#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/host/procfs.h"
#include "agent/sources/isolation/idle_states.h"
#include "agent/sources/isolation/irq_steering.h"

namespace cpuwarden {

// Reads the host's isolation settings. One whose file does not exist is unknown. One whose file
// can't be read, or holds something else, is in error, and keeps its value in the snapshot.
class IsolationReader {
 public:
  explicit IsolationReader(const HostPaths& paths);

  HostIsolation read(const Snapshot& snapshot);

 private:
  [[nodiscard]] std::string read_global(const std::string& path) const;
  [[nodiscard]] HostFacts read_facts(std::string_view cmdline, bool has_exclusive_cpus) const;

  HostPaths paths_;
  bool is_copy_;
  std::string kubelet_unit_;
  IrqReader irqs_;
  IdleStateReader idle_states_;
  RealtimeLimit realtime_limit_;
};

}  // namespace cpuwarden
