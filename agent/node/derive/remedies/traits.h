#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/node/state/isolation.h"

namespace cpuwarden {

struct CpuState;
struct StallState;

// What the choice of a remedy depends on. By default nothing is known, and no remedy has a command.
struct NodeTraits : HostIsolation {
  CpuSet online;
  CpuSet housekeeping;
  CpuSet isolated;                       // by isolcpus or nohz_full
  std::map<int, Duration> budgets;       // of the exclusive CPUs' owners
  std::set<std::string> realtime_units;  // that have lately stalled a pod
};

NodeTraits traits_of(const CpuState& state, const IsolationState& host, const StallState& stalls);

}  // namespace cpuwarden
