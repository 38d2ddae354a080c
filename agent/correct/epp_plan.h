#pragma once

#include <string>
#include <vector>

#include "agent/model/cpu_set.h"

namespace cpuwarden {

struct Snapshot;

struct EppChange {
  int cpu = 0;  // written through this one
  CpuSet cpus;  // all that its cpufreq policy covers
  std::string from;
  std::string to;

  bool operator==(const EppChange&) const = default;
};

// The writes that are due. `overdue` are the CPUs whose drift has outlasted the grace.
std::vector<EppChange> plan_epp(const Snapshot& snapshot, const CpuSet& overdue);

}  // namespace cpuwarden
