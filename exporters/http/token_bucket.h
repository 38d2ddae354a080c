#pragma once

#include <algorithm>

#include "agent/base/time.h"

namespace cpuwarden {

struct Rate {
  int burst = 0;
  Duration interval{};  // after which one more token is there
};

class TokenBucket {
 public:
  [[nodiscard]] bool has_token(Rate rate, Instant now) const {
    return std::max(full_at_, now) + rate.interval <= now + rate.burst * rate.interval;
  }
  [[nodiscard]] bool is_full(Instant now) const { return full_at_ <= now; }
  void take(Rate rate, Instant now) { full_at_ = std::max(full_at_, now) + rate.interval; }
  void give_back(Rate rate) { full_at_ -= rate.interval; }

 private:
  Instant full_at_;
};

}  // namespace cpuwarden
