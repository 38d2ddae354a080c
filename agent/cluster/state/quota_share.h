// How Koordinator divides one resource of a parent among its children.
#pragma once

#include <cstdint>
#include <span>

namespace cpuwarden {

// In millicores for CPU, and whole units otherwise.
struct QuotaShare {
  std::int64_t min = 0;
  std::int64_t guaranteed = 0;
  std::int64_t demand = 0;  // its request, cut to its max
  std::int64_t weight = 0;
  bool lends = true;

  std::int64_t runtime = 0;
  bool exact = true;  // false if Koordinator's releases round it differently
};

void divide(std::int64_t total, std::span<QuotaShare> siblings);

}  // namespace cpuwarden
