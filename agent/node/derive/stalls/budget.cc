#include "agent/node/derive/stalls/budget.h"

#include "agent/base/text.h"
#include "agent/node/derive/ownership.h"

namespace cpuwarden {

std::optional<Duration> parse_stall_budget(std::string_view text) {
  const Duration budget = parse_duration(join(words(text), "")).value_or(0s);
  return budget > 0s ? std::optional(budget) : std::nullopt;
}

// The pod's last known spec counts while the API is away, so that the budget does not flap.
std::optional<Duration> stall_budget(const PodState& state, const std::string& uid) {
  const Pod* pod = find_in(state.objects.pods, uid);
  const std::string* asked =
      pod != nullptr ? find_in(pod->annotations, kStallBudgetAnnotation) : nullptr;
  const auto own = asked != nullptr ? parse_stall_budget(*asked) : std::nullopt;
  return own ? own : state.settings.stall_budget;
}

CpuSet housekeeping_cpus(const CpuState& state) {
  const CpuSet unpinned = state.topology.online - quiet_cpus(state);
  const CpuSet reserved = state.ownership.reserved.value_or({}) & unpinned;
  return reserved.empty() ? unpinned : reserved;
}

}  // namespace cpuwarden
