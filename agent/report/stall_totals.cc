#include "agent/report/stall_totals.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr Duration kWorthASeries(100'000);

}  // namespace

bool StallCounter::PodCounter::admit(const Culprit& culprit, Duration time, Instant now) {
  if (lately.contains(culprit)) {
    return true;
  }
  if (time < kWorthASeries || lately.size() < kMostCulprits) {
    return time >= kWorthASeries;
  }
  const auto smallest = std::ranges::min_element(lately, {}, &decltype(lately)::value_type::second);
  if (time <= smallest->second || (now - traded_at < kStallWindow && time <= 4 * traded_for)) {
    return false;
  }
  traded_at = now;
  traded_for = time;
  totals.culprits.erase(smallest->first);
  lately.erase(smallest);
  return true;
}

void StallCounter::PodCounter::add(const StallReading& reading, Instant now) {
  if (now - halved_at >= kStallWindow) {
    halved_at = now;
    for (auto& [culprit, time] : lately) {
      time /= 2;
    }
  }
  std::ranges::transform(totals.buckets, reading.buckets, totals.buckets.begin(), std::plus{});
  totals.time += reading.total();
  CauseTotals unnamed = reading.causes;
  for (const CulpritTime& time : reading.culprits) {
    const Culprit series{
        .cause = time.culprit.cause, .name = time.culprit.name, .origin = time.culprit.origin};
    if (admit(series, time.total, now)) {
      totals.culprits[series] += time.total;
      lately[series] += time.total;
      unnamed.at(std::to_underlying(series.cause)).time -= time.total;
    }
  }
  for (std::size_t cause = 0; cause < unnamed.size(); ++cause) {
    totals.others.at(cause) += std::max<Duration>(unnamed.at(cause).time, 0s);
  }
}

void StallCounter::add(const std::vector<StallReading>& readings, Instant now) {
  for (const StallReading& reading : readings) {
    CauseTotals& causes = node_.cpus[reading.cpu];
    for (std::size_t cause = 0; cause < causes.size(); ++cause) {
      causes.at(cause).time += reading.causes.at(cause).time;
      causes.at(cause).stalls += reading.causes.at(cause).stalls;
    }
    node_.dropped += reading.dropped;
    node_.missed += reading.missed;
    pods_[reading.pod].add(reading, now);
  }
}

void StallCounter::keep_pods(const std::function<bool(const PodName&)>& is_here) {
  std::erase_if(pods_, [&](const auto& pod) { return !is_here(pod.first); });
}

StallTotals StallCounter::totals(const CpuSet& exclusive) const {
  StallTotals totals = node_;
  std::erase_if(totals.cpus, [&](const auto& cpu) { return !exclusive.contains(cpu.first); });
  for (const auto& [name, pod] : pods_) {
    totals.pods.emplace(name, pod.totals);
  }
  return totals;
}

}  // namespace cpuwarden
