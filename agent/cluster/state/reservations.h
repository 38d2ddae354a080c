// What comes of holding the batch queues' reservations against their pods.
#pragma once

#include <string>
#include <vector>

#include "agent/base/time.h"
#include "agent/cluster/state/quota_line.h"

namespace cpuwarden {

// A Workload or a PodGroup that reserves quota, and has no pod.
struct IdleReservation {
  std::string_view ledger;
  ObjectRef holder;
  std::string queue;
  Resources amounts;
  WallTime since;  // its last pod may have gone later than this
  bool is_evicted = false;
};

// A Workload that has given back the quota of pods that still run.
struct EarlyReclaim {
  ObjectRef workload;
  std::int64_t charged_pods = 0;
  std::int64_t running_pods = 0;
};

struct QueueBooks {
  std::vector<QuotaLine> admitted;  // Kueue's second sum, where only that one is wrong
  std::vector<IdleReservation> idle;
  std::vector<EarlyReclaim> reclaimed_early;
};

}  // namespace cpuwarden
