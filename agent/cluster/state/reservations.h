// What comes of holding the batch queues' reservations against their pods.
#pragma once

#include <string>
#include <vector>

#include "agent/base/time.h"
#include "agent/cluster/state/quota_line.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {

// A Workload or a PodGroup that reserves quota, and has no pod of its own.
struct IdleReservation {
  std::string_view ledger;
  ObjectRef holder;
  std::string queue;
  Resources amounts;
  WallTime since;  // the holder's last pod may have gone later
  bool is_evicted = false;
  std::string why;  // "has no pods"
  RemedyName remedy;
};

// A Workload that runs more pods than it is charged for.
struct UnchargedPods {
  std::string_view ledger;
  ObjectRef workload;
  std::int64_t charged_pods = 0;
  std::int64_t running_pods = 0;
  bool has_reclaimed = false;
};

struct QueueBooks {
  std::vector<QuotaLine> admitted;  // Kueue's second sum, where only that one is wrong
  std::vector<IdleReservation> idle;
  std::vector<UnchargedPods> uncharged;
};

}  // namespace cpuwarden
