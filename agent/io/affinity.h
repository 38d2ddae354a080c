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

// From Linux 6.12 on, the calling thread then preempts others when it wakes, and gets no more CPU
// time than before. Threads that it starts later inherit that.
void ask_for_short_slices();
// Lowers the calling thread's priority and shortens its slices, so that its work delays no
// correction.
void yield_to_the_reactor();
// From now on the calling thread, and those that it starts, preempt nobody when they wake. Its
// share of the CPU stays the same.
void wake_without_preempting();

}  // namespace cpuwarden
