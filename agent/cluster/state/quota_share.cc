#include "agent/cluster/state/quota_share.h"

#include <algorithm>
#include <vector>

namespace cpuwarden {
namespace {

// Sums of maxima such as the default quota's overflow 64 bits.
using Wide = __int128_t;

// Gives each quota what it asks for up to its min, scaled down if the mins don't fit. Returns what
// is left.
Wide hand_out_mins(std::int64_t total, std::span<QuotaShare> siblings) {
  Wide all_mins = 0;
  for (const QuotaShare& share : siblings) {
    all_mins += share.min;
  }
  Wide left = total;
  for (QuotaShare& share : siblings) {
    const bool scaled = total < all_mins && all_mins > 0;
    const auto fitted = scaled ? static_cast<std::int64_t>(Wide{std::max<std::int64_t>(total, 0)} *
                                                           share.min / all_mins)
                               : share.min;
    const std::int64_t owed = std::max(fitted, share.guaranteed);
    share.runtime = share.lends ? std::min(owed, share.demand) : owed;
    share.exact = !scaled || fitted == 0 || (share.lends && share.demand < owed);
    left -= share.runtime;
  }
  return left;
}

}  // namespace

void divide(std::int64_t total, std::span<QuotaShare> siblings) {
  Wide left = hand_out_mins(total, siblings);
  std::vector<QuotaShare*> unsatisfied;
  for (QuotaShare& share : siblings) {
    if (share.demand > share.runtime && share.weight > 0) {
      unsatisfied.push_back(&share);
    }
  }
  // A round leaves something over only if it satisfies a quota, so the loop ends.
  while (left > 0 && !unsatisfied.empty()) {
    Wide weights = 0;
    for (const QuotaShare* share : unsatisfied) {
      weights += share->weight;
    }
    Wide cut_off = 0;
    for (QuotaShare* share : unsatisfied) {
      // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every hungry quota has a weight
      const Wide offered = share->runtime + (((left * share->weight) + (weights / 2)) / weights);
      share->runtime = static_cast<std::int64_t>(std::min<Wide>(offered, share->demand));
      share->exact = offered > share->demand || (share->exact && unsatisfied.size() == 1);
      cut_off += offered - share->runtime;
    }
    std::erase_if(unsatisfied,
                  [](const QuotaShare* share) { return share->runtime >= share->demand; });
    left = cut_off;
  }
}

}  // namespace cpuwarden
