#pragma once

#include <functional>
#include <map>

#include "agent/node/state/stall.h"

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

// Sums readings up. However many culprits come and go, a pod has series for only a few, and trades
// one for a larger one once a minute. A culprit of over four times the last one need not wait.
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
    std::map<Culprit, Duration> lately;  // for the same culprits; it halves each minute
    Instant halved_at;
    Instant traded_at;
    Duration traded_for{};

    void add(const StallReading& reading, Instant now);
    bool admit(const Culprit& culprit, Duration time, Instant now);
  };

  StallTotals node_;  // without the pods' totals
  std::map<PodName, PodCounter> pods_;
};

}  // namespace cpuwarden
