#pragma once

#include <optional>

#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// A reader must be made before any thread starts: hwloc takes its root from the environment.
class TopologyReader {
 public:
  explicit TopologyReader(HostPaths paths);
  TopologyReader(const TopologyReader&) = delete;
  TopologyReader& operator=(const TopologyReader&) = delete;
  ~TopologyReader();

  // Asks hwloc again only when a CPU has come or gone.
  Result<Topology> read();

 private:
  HostPaths paths_;
  std::string linked_root_;
  std::optional<Topology> known_;
};

}  // namespace cpuwarden
