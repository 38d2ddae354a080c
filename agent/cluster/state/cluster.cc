#include "agent/cluster/state/cluster.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr std::size_t kJumpsKept = 16;
constexpr auto kResourceOf = [](const auto& amount) { return amount.resource.view(); };

}  // namespace

PodAmount ClusterPod::amount_of(std::string_view resource) const {
  const auto found = std::ranges::find(amounts, resource, kResourceOf);
  return found != amounts.end() ? *found : PodAmount{};
}

OtherRequests ClusterPod::requests_of(std::string_view resource) const {
  const auto found = std::ranges::find(other_requests, resource, kResourceOf);
  if (found != other_requests.end()) {
    return *found;
  }
  const Quantity declared = amount_of(resource).declared;
  return {.resized = declared, .simple = declared, .apps = declared};
}

void carry_over(const Autoscaler& before, Autoscaler& after, Instant now) {
  after.calm_since = before.calm ? before.calm_since : now;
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
