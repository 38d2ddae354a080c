#include "agent/node/derive/sizing/forecast.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cpuwarden {
namespace {

// In millicores for one period, so a millisecond is 10.
constexpr std::int64_t kKeptByASleeper = 10;  // the kernel's min_cfs_rq_runtime
constexpr std::int64_t kCountingError = 3;
// A real server sheds what it can't serve within some seconds.
constexpr std::int64_t kLongestBacklogInPeriods = 100;

double count_at(const std::vector<std::uint64_t>& counts, std::size_t step) {
  return step < counts.size() ? static_cast<double>(counts[step]) : 0;
}

ThrottlingCounts counts_at(std::size_t step, const ThrottlingCurve& curve) {
  const auto periods = static_cast<double>(curve.periods_at(step));
  const double throttled = count_at(curve.throttled, step);
  if (throttled == 0 || periods == 0) {
    return {periods};
  }
  // A backlog keeps the period timer going, and a burst spares some of those periods too.
  const double with_burst = count_at(curve.throttled_with_burst, step);
  const double periods_with_burst =
      std::lerp(static_cast<double>(curve.unthrottled_periods), periods, with_burst / throttled);
  return {periods, std::min(1.0, throttled / periods),
          std::min(1.0, with_burst / std::max(1.0, periods_with_burst))};
}

}  // namespace

std::span<const std::int64_t> limit_steps() {
  static const std::vector<std::int64_t> kSteps = [] {
    std::vector<std::int64_t> steps = {10, 20, 30, 40, 50, 60, 70, 80, 90};
    for (const std::int64_t scale : {10, 100, 1000, 10'000}) {
      for (const int digits : {10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30,
                               32, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90}) {
        steps.push_back(digits * scale);
      }
    }
    return steps;
  }();
  return kSteps;
}

Quantity rounded_up_to_a_step(Quantity amount) {
  const auto step = std::ranges::lower_bound(limit_steps(), amount.millis());
  return step != limit_steps().end() ? Quantity::from_millis(*step) : amount;
}

// The kernel counts a period in which a CPU drew on the quota, and the one after it.
ThrottlingCurve QuotaReplay::add(std::span<const std::int64_t> wanted) {
  ThrottlingCurve curve;
  const Queue unthrottled{.was_active = was_active_};
  std::vector<std::uint8_t> draws;
  draws.reserve(wanted.size());
  std::int64_t peak = 0;
  for (const std::int64_t use : wanted) {
    const bool is_active = use > kept_;
    kept_ = is_active ? kKeptByASleeper : kept_ - use;
    curve.unthrottled_periods += std::exchange(was_active_, is_active) || is_active ? 1 : 0;
    draws.push_back(is_active ? 1 : 0);
    peak = std::max(peak, use);
  }
  const std::span<const std::int64_t> steps = limit_steps();
  queues_.resize(
      std::max<std::size_t>(queues_.size(), std::ranges::lower_bound(steps, peak) - steps.begin()),
      unthrottled);
  curve.periods = curve.throttled = curve.throttled_with_burst =
      std::vector<std::uint64_t>(queues_.size());
  for (std::size_t step = 0; step < queues_.size(); ++step) {
    auto& [backlog, was_active] = queues_[step];
    const std::int64_t quota = steps[step];
    for (std::size_t period = 0; period < wanted.size(); ++period) {
      const bool is_active = draws[period] != 0 || backlog > kCountingError;
      backlog = std::clamp<std::int64_t>(backlog + wanted[period] - quota, 0,
                                         kLongestBacklogInPeriods * quota);
      curve.periods[step] += std::exchange(was_active, is_active) || is_active ? 1 : 0;
      curve.throttled[step] += backlog > kCountingError ? 1 : 0;
      // A burst is unused quota in store, so it absorbs that much backlog.
      curve.throttled_with_burst[step] += backlog > quota + kCountingError ? 1 : 0;
    }
  }
  while (!queues_.empty() && queues_.back().backlog == 0 &&
         queues_.back().was_active == was_active_) {
    queues_.pop_back();
  }
  return curve;
}

ThrottlingCounts throttling_under(Quantity limit, const ThrottlingCurve& curve) {
  const std::span<const std::int64_t> steps = limit_steps();
  const std::int64_t millis = std::clamp(limit.millis(), steps.front(), steps.back());
  const std::size_t step =
      std::max<std::size_t>(1, std::ranges::lower_bound(steps, millis) - steps.begin());
  const double way = static_cast<double>(millis - steps[step - 1]) /
                     static_cast<double>(steps[step] - steps[step - 1]);
  const ThrottlingCounts below = counts_at(step - 1, curve);
  const ThrottlingCounts above = counts_at(step, curve);
  return {std::lerp(below.periods, above.periods, way), std::lerp(below.share, above.share, way),
          std::lerp(below.share_with_burst, above.share_with_burst, way)};
}

Quantity least_limit(const ThrottlingCurve& curve, double share) {
  std::size_t step = std::min(curve.throttled.size(), limit_steps().size() - 1);
  while (step > 0 && counts_at(step - 1, curve).share <= share) {
    --step;
  }
  return Quantity::from_millis(limit_steps()[step]);
}

}  // namespace cpuwarden
