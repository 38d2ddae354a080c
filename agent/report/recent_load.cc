#include "agent/report/recent_load.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "agent/base/lookup.h"

namespace cpuwarden {

std::optional<double> recent_share(const Timeline& timeline, int cpu, UsedBy by) {
  const Report& latest = timeline.latest.report;
  const Report& base = timeline.audits[timeline.audits.front().report.audit ? 0 : 1].report;
  if (!latest.observation || !base.observation) {
    return std::nullopt;
  }
  auto spent = value_in(latest.observation->usage.cpus, cpu).time;
  std::ranges::transform(spent, value_in(base.observation->usage.cpus, cpu).time, spent.begin(),
                         std::minus{});
  const Duration total = std::accumulate(spent.begin(), spent.end(), Duration::zero());
  if (total < 1s) {
    return std::nullopt;
  }
  return std::clamp(to_seconds(spent.at(std::to_underlying(by))) / to_seconds(total), 0.0, 1.0);
}

}  // namespace cpuwarden
