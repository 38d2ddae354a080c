#include "agent/report/stall_totals.h"

#include <algorithm>

namespace cpuwarden {

void StallCounter::PodCounter::add(const StallReading& reading, Instant now) {
  std::ranges::transform(totals.buckets, reading.buckets, totals.buckets.begin(), std::plus{});
  totals.time += reading.total() - reading.faulted;
  CauseTotals unnamed = reading.causes;
  for (const CulpritTime& time : reading.culprits) {
    const Culprit key{
        .cause = time.culprit.cause, .name = time.culprit.name, .origin = time.culprit.origin};
    if (time.culprit != Culprit::small_tasks() &&
        series.add(key, time.total, now, totals.culprits)) {
      unnamed.at(std::to_underlying(key.cause)).time -= time.total;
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
