// Replays a container's demand through many CPU limits at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agent/node/state/demand.h"

namespace cpuwarden {

// The limits that are replayed, in millicores: round numbers about a tenth apart. The history's
// curves go by these steps, so they are a part of its format.
std::span<const std::int64_t> limit_steps();
// The least step that is not below the amount.
Quantity rounded_up_to_a_step(Quantity amount);

// What a limit does not let run in one period is wanted in the next.
class QuotaReplay {
 public:
  // Each number is the use of one more period, in millicores.
  ThrottlingCurve add(std::span<const std::int64_t> wanted);

 private:
  struct Queue {
    std::int64_t backlog = 0;
    bool was_active = false;
  };

  std::vector<Queue> queues_;  // by step; the higher ones have no backlog
  std::int64_t kept_ = 0;      // the runtime that a CPU has left from its last slice of the quota
  bool was_active_ = false;
};

// Under one limit. The counts are not whole between two steps.
struct ThrottlingCounts {
  double periods = 0;
  double share = 0;
  double share_with_burst = 0;
};

ThrottlingCounts throttling_under(Quantity limit, const ThrottlingCurve& curve);
// The least step from which on no limit throttles more than this share of the periods.
Quantity least_limit(const ThrottlingCurve& curve, double share);

}  // namespace cpuwarden
