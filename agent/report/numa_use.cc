#include "agent/report/numa_use.h"

#include <algorithm>

namespace cpuwarden {

NumaUseState RecentNumaUse::read(const Totals& totals, Instant now) {
  if (now - newer_at_ >= 5min) {
    older_ = std::exchange(newer_, totals);
    newer_at_ = now;
  }
  NumaUseState state;
  for (const auto& [name, time] : totals) {
    const RunTime* before = find_in(older_, name);
    auto& recent = state.numa_use[{name.pod, name.container}] = time.by_numa_node;
    for (auto& [node, spent] : recent) {
      spent -= before != nullptr ? std::min(spent, value_in(before->by_numa_node, node)) : 0s;
    }
  }
  return state;
}

}  // namespace cpuwarden
