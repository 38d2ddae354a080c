// How Koordinator divides one resource of a parent among its children.
#pragma once

#include <cstdint>
#include <span>

namespace cpuwarden {

// In millicores for CPU, and whole units otherwise.
struct QuotaShare {
  std::int64_t min = 0;
  std::int64_t guaranteed = 0;
  std::int64_t demand = 0;  // the quota's request, cut to its max
  std::int64_t weight = 0;
  bool lends = true;

  std::int64_t runtime = 0;
};

enum class Rounding : std::uint8_t {
  kHalfUp,            // up to 1.8; the shares may add up to a little more or less
  kLargestRemainder,  // ties go to the earlier sibling, so they must be in order of name
};

struct ShareRules {
  Rounding rounding = Rounding::kHalfUp;
  bool scales_mins = true;
};

// Exactly as Koordinator does, to the last unit.
void divide(std::int64_t total, std::span<QuotaShare> siblings, ShareRules rules = {});

}  // namespace cpuwarden
