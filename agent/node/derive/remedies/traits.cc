#include "agent/node/derive/remedies/traits.h"

#include "agent/node/derive/stalls/budget.h"

namespace cpuwarden {

NodeTraits traits_of(const CpuState& state, const IsolationState& host, const StallState& stalls) {
  NodeTraits node{host.isolation, state.topology.online, housekeeping_cpus(state),
                  state.topology.isolated};
  for (const int cpu : state.ownership.in(Pool::kExclusive)) {
    if (const auto budget = stall_budget(state, state.ownership.cpus.at(cpu).pod_uid)) {
      node.budgets[cpu] = *budget;
    }
  }
  for (const auto& [cpu, recent] : stalls.stalls) {
    for (const CulpritTime& time : recent.culprits) {
      if (time.culprit.is_realtime && time.culprit.by == UsedBy::kHost) {
        node.realtime_units.insert(time.culprit.origin);
      }
    }
  }
  return node;
}

}  // namespace cpuwarden
