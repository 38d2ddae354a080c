#pragma once

#include <algorithm>

#include "agent/base/time.h"

namespace cpuwarden {

// Empty until something is added to it.
struct TimeRange {
  WallTime since = WallTime::max();
  WallTime until;

  static TimeRange everything() { return {{}, WallTime::max()}; }

  [[nodiscard]] bool empty() const { return since > until; }
  [[nodiscard]] Duration length() const { return empty() ? Duration{} : until - since; }
  // Ranges that only touch have an instant in common.
  [[nodiscard]] TimeRange operator&(TimeRange other) const {
    return {std::max(since, other.since), std::min(until, other.until)};
  }
  TimeRange& operator|=(TimeRange other) {
    if (!other.empty()) {
      *this =
          empty() ? other : TimeRange{std::min(since, other.since), std::max(until, other.until)};
    }
    return *this;
  }
  bool operator==(const TimeRange&) const = default;
};

}  // namespace cpuwarden
