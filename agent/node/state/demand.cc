#include "agent/node/state/demand.h"

#include <algorithm>

#include "agent/node/state/stall.h"

namespace cpuwarden {

ThrottlingCurve& ThrottlingCurve::operator+=(const ThrottlingCurve& other) {
  periods.resize(std::max(periods.size(), other.periods.size()), unthrottled_periods);
  for (std::size_t step = 0; step < periods.size(); ++step) {
    periods[step] += other.periods_at(step);
  }
  unthrottled_periods += other.unthrottled_periods;
  for (const auto counts : {&ThrottlingCurve::throttled, &ThrottlingCurve::throttled_with_burst}) {
    (this->*counts).resize(std::max((this->*counts).size(), (other.*counts).size()));
    std::ranges::transform(other.*counts, this->*counts, (this->*counts).begin(), std::plus{});
  }
  return *this;
}

double ContainerUse::throttled_share() const {
  constexpr std::uint64_t kFewestPeriods = 20;
  return periods < kFewestPeriods
             ? 0
             : std::min(1.0, static_cast<double>(throttled_periods) / static_cast<double>(periods));
}

bool ContainerUse::hides_demand() const {
  constexpr double kMostlyThrottled = 0.5;
  return !limit.is_zero() && (throttled_share() >= kMostlyThrottled || overdue > ran / 10);
}

ContainerUse& ContainerUse::operator+=(const ContainerUse& later) {
  ContainerUse sum = later;
  sum.range |= range;
  sum.spec = later.spec ? later.spec : spec;
  for (const auto time : {&ContainerUse::observed, &ContainerUse::ran, &ContainerUse::throttled,
                          &ContainerUse::waited_for_others, &ContainerUse::caused_over_request,
                          &ContainerUse::idle_pinned}) {
    sum.*time = std::min(sum.*time + this->*time, kLongestTotal);
  }
  sum.hidden_at = std::max(sum.hidden_at, hidden_at);
  if (limit == later.limit) {
    sum.periods += periods;
    sum.throttled_periods += throttled_periods;
    sum.overdue = std::min(sum.overdue + overdue, kLongestTotal);
  } else if (hides_demand()) {
    sum.hidden_at = std::max(sum.hidden_at, limit);
  }
  return *this = std::move(sum);
}

ContainerDemand& ContainerDemand::operator+=(const ContainerDemand& later) {
  ContainerUse::operator+=(later);
  curve += later.curve;
  return *this;
}

}  // namespace cpuwarden
