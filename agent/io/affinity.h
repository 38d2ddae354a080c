#pragma once

#include "agent/base/cpu_set.h"

namespace cpuwarden {

// Keeps every thread of this process off the CPUs that must stay quiet.
class Affinity {
 public:
  Affinity();

  // False if no other CPU is allowed. Call it regularly: a cpuset change resets affinities.
  bool avoid(const CpuSet& quiet, const CpuSet& online);

 private:
  CpuSet at_start_;  // the operator's choice, honoured while any of it is left
};

// Lowers the calling thread's priority, so that its work delays no correction.
void yield_to_the_reactor();

}  // namespace cpuwarden
