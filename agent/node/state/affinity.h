#pragma once

#include <map>
#include <string>

#include "agent/base/cpu_set.h"

namespace cpuwarden {

// Where the threads of one container may run, and where its busy ones do.
struct ContainerThreads {
  CpuSet mask;          // that all of them have; empty if they differ
  CpuSet parents_mask;  // of the runtime's process that started them
  CpuSet busy_cpus;
  std::map<int, int> movable_busy;  // by CPU, the busy threads that may also run elsewhere
};

struct AffinityState {
  std::map<std::string, ContainerThreads> threads;                 // by container id
  std::string threads_unseen_because = "only `run` sees threads";  // empty if they are seen
};

}  // namespace cpuwarden
