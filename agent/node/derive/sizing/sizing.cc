#include "agent/node/derive/sizing/sizing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "agent/base/text.h"
#include "agent/node/derive/sizing/forecast.h"
#include "agent/node/derive/verdict.h"

namespace cpuwarden {
namespace {

constexpr Duration kLongEnoughToWeigh = 30min;
constexpr double kRequestHeadroom = 1.15;

Quantity in_cpus(Duration time, Duration span) {
  constexpr double kMostMillis = 1e7;
  const double millis = span > 0s ? 1000 * to_seconds(time) / to_seconds(span) : 0;
  return Quantity::from_millis(std::llround(std::min(millis, kMostMillis)));
}

Quantity step_above(Quantity limit) {
  return rounded_up_to_a_step(limit + Quantity::from_millis(1));
}

bool is_contended(const ContainerUse& use) {
  const double waited = to_seconds(use.waited_for_others);
  return waited > Tolerance{}.share_of_wanted * (to_seconds(use.ran) + waited) &&
         waited > kLeastShareOfTime * to_seconds(use.observed);
}

LimitForecast forecast_of(Quantity limit, const ThrottlingCurve& curve, double worst_share) {
  const ThrottlingCounts counts = throttling_under(limit, curve);
  return {limit, static_cast<std::uint64_t>(std::llround(counts.periods)), counts.share,
          std::max(worst_share, counts.share), counts.share_with_burst};
}

void add_forecast(const std::optional<LimitForecast>& other, std::optional<LimitForecast>& sum) {
  if (!other || !sum || other->limit != sum->limit || other->periods == 0) {
    return;
  }
  sum->periods += other->periods;
  const double weight = static_cast<double>(other->periods) / static_cast<double>(sum->periods);
  sum->throttled_share = std::lerp(sum->throttled_share, other->throttled_share, weight);
  sum->with_burst = std::lerp(sum->with_burst, other->with_burst, weight);
  sum->in_the_worst_hour = std::max(sum->in_the_worst_hour, other->in_the_worst_hour);
}

// The replicas come with the newest last, whose spec counts.
ContainerSizing merged(const std::vector<ContainerSizing>& replicas) {
  const ContainerSizing& newest = replicas.back();
  ContainerSizing sum{.at_present_limit = newest.at_present_limit, .forecast = newest.forecast};
  // A pod that has only just started, or soon ended, shows little but the cost of its start.
  const Duration longest = std::ranges::max(replicas, {}, &ContainerUse::observed).observed;
  for (const ContainerSizing& one : replicas) {
    sum += one;
    sum.running_pods += one.running_pods;
    sum.free_cpus = std::max(sum.free_cpus, one.free_cpus);
    if (one.observed >= kLongEnoughToWeigh || longest < kLongEnoughToWeigh) {
      sum.needed_limit = std::max(sum.needed_limit, one.needed_limit);
      sum.peak_limit = std::max(sum.peak_limit, one.peak_limit);
      sum.wanted = std::max(sum.wanted, one.wanted);
    }
    if (&one != &newest) {
      add_forecast(one.at_present_limit, sum.at_present_limit);
      add_forecast(one.forecast, sum.forecast);
    }
  }
  sum.pod.name.clear();
  return sum;
}

}  // namespace

Result<Quantity> parse_cpu_limit(std::string_view text) {
  const auto limit = Quantity::parse(text);
  const std::int64_t millis = limit.value_or(Quantity{}).millis();
  return millis >= limit_steps().front() && millis <= limit_steps().back()
             ? limit
             : fail("{} is not a CPU limit from 10m to 900; write one like 500m or 2",
                    excerpt(text));
}

Result<double> parse_throttled_target(std::string_view text) {
  std::string_view number = text;
  strip_suffix(number, "%");
  const double percentage = parse_number<double>(number).value_or(-1);
  return percentage >= 0 && percentage < 100
             ? Result<double>(percentage / 100)
             : fail("{} is not a percentage from 0 to below 100; write one like 0.5",
                    excerpt(text));
}

Quantity ContainerSizing::mean_use() const { return in_cpus(ran, observed); }

Quantity ContainerSizing::needed_request() const {
  const Quantity with_headroom = Quantity::from_millis(
      std::llround(kRequestHeadroom * static_cast<double>(std::min(wanted.millis(), 1L << 40U))));
  return std::min(rounded_up_to_a_step(with_headroom), needed_limit);
}

// The kubelet's full-pcpus-only refuses half a core, so an even number of CPUs stays even.
Quantity ContainerSizing::spare_cpus() const {
  if (exclusive_cpus > 0) {
    const std::int64_t needed = std::min<std::int64_t>(peak_limit.units(), exclusive_cpus);
    return Quantity::from_units(exclusive_cpus - needed -
                                (exclusive_cpus % 2 == 0 ? needed % 2 : 0));
  }
  if (!spec || is_hidden()) {
    return {};
  }
  const Quantity kept = spec->is_guaranteed ? needed_limit : needed_request();
  const Quantity spare = spec->request - kept;
  return spare >= Quantity::from_millis(100) && spare.millis() >= kept.millis() / 2 ? spare
                                                                                    : Quantity{};
}

int ContainerSizing::cpus_to_pin() const {
  constexpr std::int64_t kLeastUseWorthACpu = 100;
  return exclusive_cpus == 0 && is_contended(*this) && wanted.millis() >= kLeastUseWorthACpu
             ? static_cast<int>(std::min(needed_limit.units(), limit_steps().back()))
             : 0;
}

void Sizer::add(const ContainerDemand& record) {
  total_ += record;
  rest_ += record;
  if (rest_.observed >= kLongEnoughToWeigh) {
    weigh(rest_);
    last_hour_ = std::exchange(rest_, {});
  }
}

void Sizer::weigh(const ContainerDemand& hour) {
  const auto raise = [](Quantity& most, Quantity amount) { most = std::max(most, amount); };
  raise(sizing_.needed_limit, least_limit(hour.curve, target_.throttled_share));
  raise(sizing_.peak_limit, least_limit(hour.curve, 0));
  // What the kernel has counted outranks the replay.
  if (!hour.limit.is_zero() && hour.throttled_share() > target_.throttled_share) {
    raise(sizing_.needed_limit, step_above(hour.limit));
  }
  raise(sizing_.hidden_at, hour.hides_demand() ? hour.limit : hour.hidden_at);
  // Many threads can wait for the same CPU time, so no more is added than has run.
  const Duration denied = is_contended(hour) ? std::min(hour.waited_for_others, hour.ran) : 0s;
  raise(sizing_.wanted, in_cpus(hour.ran + denied, hour.observed));
  if (target_.limit) {
    worst_share_ = std::max(worst_share_, throttling_under(*target_.limit, hour.curve).share);
  }
}

ContainerSizing Sizer::finish() && {
  if (!rest_.range.empty()) {
    weigh(last_hour_ += rest_);
  }
  total_.hidden_at = sizing_.hidden_at;
  static_cast<ContainerUse&>(sizing_) = total_;
  if (!sizing_.hidden_at.is_zero()) {
    sizing_.needed_limit = std::max(sizing_.needed_limit, step_above(sizing_.hidden_at));
  }
  sizing_.peak_limit = std::max(sizing_.peak_limit, sizing_.needed_limit);
  if (!total_.has_unusual_period && !total_.limit.is_zero()) {
    sizing_.at_present_limit = forecast_of(total_.limit, total_.curve, 0);
  }
  if (!total_.has_unusual_period && target_.limit) {
    sizing_.forecast = forecast_of(*target_.limit, total_.curve, worst_share_);
  }
  return std::move(sizing_);
}

std::vector<ContainerSizing> by_workload(std::vector<ContainerSizing> containers) {
  std::ranges::stable_sort(containers, {}, [](const ContainerSizing& one) {
    return std::pair(one.running_pods > 0, one.range.since);
  });
  std::map<std::array<std::string, 4>, std::vector<ContainerSizing>> groups;
  for (ContainerSizing& one : containers) {
    const std::string kind = one.spec ? one.spec->workload_kind : "";
    groups[{one.pod.ns, one.workload, kind, one.container}].push_back(std::move(one));
  }
  std::vector<ContainerSizing> workloads;
  for (const auto& [key, replicas] : groups) {
    if (replicas.back().running_pods > 0) {
      workloads.push_back(merged(replicas));
    }
  }
  return workloads;
}

}  // namespace cpuwarden
