#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/grants.h"
#include "agent/node/derive/placement.h"

namespace cpuwarden {

// Only anonymous memory counts: page cache is shared, and lies wherever it was first read.
Findings check_memory_misplaced(const CpuState& state, const MemoryState& memory_state) {
  Findings findings;
  for (const RunningContainer& container : running_containers(state)) {
    const CpuSet home = home_nodes(state, memory_state, container.pod_uid, container.name);
    const Placement memory(container.cgroup.details.anonymous, home);
    if (home.empty() || !memory.is_remote()) {
      continue;
    }
    findings.push_back(container.as_subject_of(
        {.numa_node = home.str(),
         .resource = std::string(kMemory),
         .actual = format_bytes(memory.away),
         .message = fmt::format("{} has {} MiB of its {} MiB of anonymous memory off NUMA node {}",
                                container.describe(state.names), memory.away_mib(),
                                memory.total_mib(), home.str())},
        state.names));
  }
  return findings;
}

}  // namespace cpuwarden
