// Removes leaked ids from a power manager's workload, which makes the manager rewrite the CPUs.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "agent/correct/corrector.h"
#include "agent/findings/source.h"

namespace cpuwarden {

struct WorkloadRepair {
  ObjectRef workload;
  CpuSet cpus;                      // the most that may be removed
  std::set<std::string> dead_pods;  // in the checkpoint, with no task left
  std::string node;
  std::string boot_id;
  Sources sources;
};

using ClaimsReader = std::function<Result<CpuClaims>()>;

// Decides again on uncached reads, and patches only the version of the object that it read.
Attempt repair_workload(const WorkloadRepair& repair, Api& api, const ClaimsReader& read_claims);

}  // namespace cpuwarden
