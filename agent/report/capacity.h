// What each NUMA node has left for pinned pods.
#pragma once

#include <map>
#include <string>

#include "agent/node/state/memory.h"

namespace cpuwarden {

struct Snapshot;

struct MemoryCapacity {
  Bytes free = 0;
  Bytes assigned = 0;
  Bytes leaked = 0;
  Bytes system = 0;
  Bytes fits = 0;  // the most that a new pod could get here alone
};

struct NumaCapacity {
  int free_cores = 0;                            // every thread is shared
  int assigned_cores = 0;                        // some thread has an owner
  int leaked_cores = 0;                          // else, some thread is leaked or stranded
  int fitting_cpus = 0;                          // the most that a new pod could get here alone
  std::map<std::string, MemoryCapacity> memory;  // by resource name
};

std::map<int, NumaCapacity> numa_capacity(const Snapshot& snapshot);

}  // namespace cpuwarden
