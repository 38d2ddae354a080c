#pragma once

#include <algorithm>
#include <map>

#include "agent/base/time.h"

namespace cpuwarden {

// Chooses the few culprits of one pod that have a series. However many come and go, one is traded
// for a larger one only once a minute. A culprit of over four times the last one need not wait.
template <typename Key>
class LargestSeries {
 public:
  LargestSeries(std::size_t most, Duration least) : most_(most), least_(least) {}

  // False if the culprit gets no series. One that loses its series is erased from `totals`.
  bool add(const Key& culprit, Duration time, Instant now, std::map<Key, Duration>& totals) {
    if (now - halved_at_ >= 1min) {
      halved_at_ = now;
      for (auto& [key, recent] : lately_) {
        recent /= 2;
      }
    }
    if (!lately_.contains(culprit) && (time < least_ || !make_room(time, now, totals))) {
      return false;
    }
    totals[culprit] += time;
    lately_[culprit] += time;
    return true;
  }

 private:
  bool make_room(Duration time, Instant now, std::map<Key, Duration>& totals) {
    if (lately_.size() < most_) {
      return true;
    }
    const auto smallest =
        std::ranges::min_element(lately_, {}, [](const auto& one) { return one.second; });
    if (time <= smallest->second || (now - traded_at_ < 1min && time <= 4 * traded_for_)) {
      return false;
    }
    traded_at_ = now;
    traded_for_ = time;
    totals.erase(smallest->first);
    lately_.erase(smallest);
    return true;
  }

  std::size_t most_;
  Duration least_;
  std::map<Key, Duration> lately_;  // it halves each minute
  Instant halved_at_;
  Instant traded_at_;
  Duration traded_for_{};
};

}  // namespace cpuwarden
