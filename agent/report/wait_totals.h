#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/node/state/snapshot.h"
#include "agent/report/largest_series.h"

namespace cpuwarden {

// Waits since the agent started, as metrics show them. A culprit goes by its workload, so that a
// rollout adds no series; a unit has no namespace.
struct WaitTotals {
  struct OfPod {
    std::map<PodName, Duration> culprits;
    Duration others{};
  };

  std::map<PodName, OfPod> pods;
  // By whether the culprit used more than its request, which is unset without the API.
  std::map<PodName, std::map<std::optional<bool>, Duration>> workloads;
  Duration found_no_row{};
};

class WaitCounter {
 public:
  static constexpr std::size_t kMostCulprits = 4;
  static constexpr Duration kKeepWorkloads = 2min;  // after a workload's last pod has gone

  void add(const WaitReading& reading, const PodState& state);
  [[nodiscard]] const WaitTotals& totals() const { return totals_; }
  // By the UID of the culprit, in the last reading.
  [[nodiscard]] const std::map<std::string, Duration>& caused_over_request() const {
    return caused_over_request_;
  }

 private:
  struct KnownPod {
    PodName name;
    PodName workload;
    // Both decay, so their ratio is the pod's recent use.
    double ran = 0;
    double seen = 0;
    Duration caused{};  // in the reading under way
    LargestSeries<PodName> series{kMostCulprits, 10ms};
  };

  KnownPod& known(const WaitParty& party);
  void book_suffered(KnownPod& victim, const ContainerWaits& waits, const WaitReading& reading);
  void book_caused(const WaitReading& reading, const PodState& state);

  WaitTotals totals_;
  std::map<std::string, KnownPod> pods_;  // by UID
  std::map<PodName, Instant> workloads_seen_;
  std::map<std::string, Duration> caused_over_request_;
};

}  // namespace cpuwarden
