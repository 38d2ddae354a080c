#include "agent/cluster/state/cluster.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kJumpsKept = 16;

}  // namespace

void carry_over(const Autoscaler& before, Autoscaler& after) {
  if (before.calm) {
    after.calm_since = before.calm_since;
  }
}

void carry_over(const Rollout& before, Rollout& after, Instant now) {
  if (after.wanted >= before.wanted) {  // scaling down ends a runaway
    after.surge_fed_back = before.surge_fed_back;
  }
  if (before.running > before.wanted && after.wanted == before.running) {
    after.surge_fed_back.push_back(now);
  }
  if (after.surge_fed_back.size() > kJumpsKept) {
    after.surge_fed_back.erase(after.surge_fed_back.begin());
  }
}

}  // namespace cpuwarden
