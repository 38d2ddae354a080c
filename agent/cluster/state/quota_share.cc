#include "agent/cluster/state/quota_share.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace cpuwarden {
namespace {

// Sums of maxima such as the default quota's overflow 64 bits.
using Wide = __int128_t;

// Koordinator computes this in doubles, whose error can decide the last unit.
double part_of(Wide amount, Wide share, Wide whole) {
  return static_cast<double>(amount) * static_cast<double>(share) / static_cast<double>(whole);
}

// Gives each quota what it asks for up to its min, scaled down if the mins don't fit. Returns what
// is left.
Wide hand_out_mins(std::int64_t total, std::span<QuotaShare> siblings, bool scales) {
  Wide all_mins = 0;
  for (const QuotaShare& share : siblings) {
    all_mins += share.min;
  }
  Wide left = total;
  for (QuotaShare& share : siblings) {
    Wide fitted = share.min;
    if (scales && total < all_mins && all_mins > 0) {
      fitted = std::min(fitted, static_cast<Wide>(part_of(std::max<std::int64_t>(total, 0),
                                                          share.min, all_mins)));
    }
    const std::int64_t owed = std::max(static_cast<std::int64_t>(fitted), share.guaranteed);
    share.runtime = share.lends ? std::min(owed, share.demand) : owed;
    left -= share.runtime;
  }
  return left;
}

std::vector<Wide> split_by_weight(Wide amount, const std::vector<QuotaShare*>& takers,
                                  Rounding rounding) {
  Wide weights = 0;
  for (const QuotaShare* share : takers) {
    weights += share->weight;
  }
  if (weights == 0) {
    return std::vector<Wide>(takers.size());
  }
  std::vector<Wide> parts;
  std::vector<std::pair<Wide, std::size_t>> by_remainder;
  Wide left = amount;
  for (const QuotaShare* share : takers) {
    if (rounding == Rounding::kHalfUp) {
      parts.push_back(static_cast<Wide>(std::floor(part_of(amount, share->weight, weights) + 0.5)));
    } else {
      by_remainder.emplace_back(-(amount * share->weight % weights), parts.size());
      left -= parts.emplace_back(amount * share->weight / weights);
    }
  }
  std::ranges::sort(by_remainder);
  for (const auto& [remainder, index] : by_remainder) {
    parts[index] += left-- > 0 ? 1 : 0;
  }
  return parts;
}

}  // namespace

void divide(std::int64_t total, std::span<QuotaShare> siblings, ShareRules rules) {
  Wide left = hand_out_mins(total, siblings, rules.scales_mins);
  std::vector<QuotaShare*> unsatisfied;
  for (QuotaShare& share : siblings) {
    if (share.demand > share.runtime && share.weight > 0) {
      unsatisfied.push_back(&share);
    }
  }
  // A round leaves something over only if it satisfies a quota, so the loop ends.
  while (left > 0 && !unsatisfied.empty()) {
    const std::vector<Wide> parts =
        split_by_weight(std::exchange(left, 0), unsatisfied, rules.rounding);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      QuotaShare& share = *unsatisfied[i];
      const Wide offered = share.runtime + parts[i];
      share.runtime = static_cast<std::int64_t>(std::min<Wide>(offered, share.demand));
      left += offered - share.runtime;
    }
    std::erase_if(unsatisfied,
                  [](const QuotaShare* share) { return share->runtime >= share->demand; });
  }
}

}  // namespace cpuwarden
