#pragma once

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/host/procfs.h"

namespace cpuwarden {

// Reads the host's isolation settings. One whose file does not exist is unknown. One whose file
// can't be read, or holds something else, is an error.
class IsolationReader {
 public:
  explicit IsolationReader(HostPaths paths) : paths_(std::move(paths)) {}

  Result<HostIsolation> read(const Snapshot& snapshot);

 private:
  HostPaths paths_;
  RealtimeLimit realtime_limit_;
};

}  // namespace cpuwarden
