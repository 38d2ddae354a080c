#pragma once

#include <algorithm>
#include <optional>
#include <random>

#include "agent/base/time.h"

namespace cpuwarden {

// Between `least` and twice that, so that a fleet of agents does not act in step.
inline Duration with_jitter(Duration least) {
  static thread_local std::minstd_rand random(std::random_device{}());
  return Duration(std::uniform_int_distribution(least.count(), 2 * least.count())(random));
}

class Backoff {
 public:
  static constexpr Duration kFirst = 800ms;
  static constexpr Duration kMost = 15s;  // 30 s with jitter
  static constexpr Duration kForgetAfter = 2min;

  // When to try again after a failure at `now`.
  Instant fail(Instant now, Duration server_asked = {}) {
    const bool again = last_failure_ && now - *last_failure_ < kForgetAfter;
    delay_ = again ? std::min(2 * delay_, kMost) : kFirst;
    last_failure_ = now;
    return now + std::max(with_jitter(delay_), server_asked);
  }

 private:
  Duration delay_ = kFirst;
  std::optional<Instant> last_failure_;
};

}  // namespace cpuwarden
