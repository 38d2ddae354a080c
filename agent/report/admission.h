// What the kubelet's resource managers would start from, if a pod arrived now.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <vector>
#include "agent/base/quantity.h"
#include "agent/node/state/memory.h"

namespace cpuwarden {

struct Snapshot;

// The devices of one resource that are on the same NUMA nodes.
struct DeviceGroup {
  CpuSet nodes;  // empty if their plugin names none
  int total = 0;
  int free = 0;
};

struct DevicePool {
  std::vector<DeviceGroup> groups;
  std::string unplaced_because;  // if set, the groups mean nothing
};

// The kubelet drops dead pods' entries before it admits a pod, so what those hold is free here.
struct AdmissionState {
  std::set<std::string> unknown;  // what is lacking; the rest means nothing unless this is empty

  std::string cpu_policy;
  std::set<std::string> cpu_options;  // the options that are on
  CpuSet reserved_cpus;
  CpuSet free_cpus;

  std::string memory_policy;
  std::map<int, MemoryNode> memory;

  std::optional<std::map<std::string, DevicePool>> devices;  // by resource; unset if not known

  std::string topology_policy;
  std::string topology_scope;
  std::set<std::string> topology_options;

  // The sum over the node's active pods, with their number as `pods`. Unset without the API.
  std::optional<Resources> requested;

  [[nodiscard]] bool pins_cpus() const { return cpu_policy == "static"; }
  [[nodiscard]] bool pins_memory() const { return memory_policy == "Static"; }
};

AdmissionState admission_state(const Snapshot& snapshot);

}  // namespace cpuwarden
