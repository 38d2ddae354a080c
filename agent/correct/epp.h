// Writes the wanted EPP to sysfs. A target is the number of one CPU of a cpufreq policy.
#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector epp_corrector();

// The writes that are due. `overdue` are the CPUs whose drift has outlasted the grace.
std::vector<Change> plan_epp(const Snapshot& snapshot, const CpuSet& overdue);

}  // namespace cpuwarden
