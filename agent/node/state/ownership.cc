#include "agent/node/state/ownership.h"

namespace cpuwarden {

CpuSet Ownership::in(Pool pool) const {
  CpuSet found;
  for (const auto& [cpu, holder] : cpus) {
    if (holder.pool == pool) {
      found.add(cpu);
    }
  }
  return found;
}

CpuSet Ownership::ownerless() const {
  return (in(Pool::kShared) | in(Pool::kLeaked) | in(Pool::kStranded)) - pinned;
}

}  // namespace cpuwarden
