#pragma once

#include <map>

#include "agent/node/derive/verdict.h"
#include "agent/report/pod_waits.h"
#include "agent/report/timeline.h"

namespace cpuwarden {

// What the pods have lost lately, as the latest report has it.
class RecentLoss {
 public:
  RecentLoss(const Timeline& timeline, Duration span);

  [[nodiscard]] const std::map<PodName, PodWaits>& waits() const { return waits_; }
  [[nodiscard]] Verdict judge(const PodReport& pod) const;

 private:
  [[nodiscard]] double stolen_share(int cpu) const;

  const Timeline& timeline_;
  WallTime now_;
  Duration waits_span_{};
  std::map<PodName, PodWaits> waits_;
  std::map<PodName, Duration> queued_;
};

}  // namespace cpuwarden
