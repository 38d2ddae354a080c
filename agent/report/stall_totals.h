#pragma once

#include <functional>
#include <map>

#include "agent/node/state/stall.h"
#include "agent/report/largest_series.h"

namespace cpuwarden {

// Stalls since the agent started, as metrics show them.

struct PodStallTotals {
  StallBuckets buckets{};
  Duration time{};
  Duration sibling_busy{};
  std::map<Culprit, Duration> culprits;  // a few, by cause, name and origin
  std::array<Duration, kCauseNames.size()> others{};
};

struct StallTotals {
  std::map<int, CauseTotals> cpus;
  std::map<PodName, PodStallTotals> pods;
  std::uint64_t dropped = 0;
  std::uint64_t missed = 0;
};

// Sums readings up.
class StallCounter {
 public:
  static constexpr std::size_t kMostCulprits = 8;

  // The readings must be of all CPUs, and of one time.
  void add(const std::vector<StallReading>& readings, Instant now);
  void add_sibling_time(const PodName& pod, Duration time) {
    pods_[pod].totals.sibling_busy += time;
  }
  // Drops the series of the pods for which this is false.
  void keep_pods(const std::function<bool(const PodName&)>& is_here);

  // Only of these CPUs.
  [[nodiscard]] StallTotals totals(const CpuSet& exclusive) const;

 private:
  struct PodCounter {
    PodStallTotals totals;
    LargestSeries<Culprit> series{kMostCulprits, Duration(100'000)};

    void add(const StallReading& reading, Instant now);
  };

  StallTotals node_;  // without the pods' totals
  std::map<PodName, PodCounter> pods_;
};

}  // namespace cpuwarden
