#include <algorithm>
#include <array>
#include <cmath>

#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

constexpr int kMostBars = 120;
constexpr int kMostLabels = 6;
constexpr int kHeight = 60;
// The scale is logarithmic, from 0.1 ms a minute up.
constexpr int kUnitsInADecade = 10;
constexpr auto kSteps =
    std::to_array<Duration>({1min, 2min, 5min, 10min, 15min, 30min, 1h, 2h, 6h, 12h, 24h, 48h,
                             24h * 7, 24h * 30, 24h * 365, 24h * 3650});

Duration step_for(Duration length, int most) {
  const auto* step =
      std::ranges::find_if(kSteps, [&](Duration one) { return length / one <= most; });
  return step != kSteps.end() ? *step : kSteps.back();
}

WallTime down_to(Duration step, WallTime time) { return time - (time.time_since_epoch() % step); }

// A time that was recorded has a bar even if nothing was lost, so that a gap means unknown.
long height_of(Duration in_a_minute) {
  const double decades = std::log10(std::max(1.0, to_seconds(in_a_minute) * 1e4));
  return std::clamp<long>(std::lround(kUnitsInADecade * decades), 1, kHeight);
}

Html time_axis(TimeRange range) {
  const Duration step = step_for(range.length(), kMostLabels - 1);
  Html labels;
  for (WallTime time = down_to(step, range.since + step - 1s); time < range.until; time += step) {
    const std::string text = page_time(time);
    const bool is_midnight = time == down_to(24h, time);
    labels.add(
        R"(<span style="left:{}%">{}</span>)",
        fmt::format("{:.1f}", 100 * to_seconds(time - range.since) / to_seconds(range.length())),
        is_midnight ? text.substr(5, 5) : text.substr(11, 5));
  }
  return Html().add(R"(<div class="axis">{}</div>)", labels);
}

}  // namespace

Html loss_chart(const PodName& pod, TimeRange range, const std::vector<LostSpan>& spans) {
  const Duration step = step_for(range.length(), kMostBars);
  range.since = down_to(step, range.since);
  range.until = std::max(down_to(step, range.until + step - 1s), range.since + step);
  std::vector<std::optional<Duration>> worst(range.length() / step);
  for (const auto& [span, lost] : spans) {
    const auto in_a_minute =
        std::chrono::round<Duration>(lost * std::min(1.0, 60 / to_seconds(span.length() + 1ms)));
    const TimeRange shown = span & range;
    for (WallTime time = down_to(step, shown.since); !shown.empty() && time < shown.until;
         time += step) {
      std::optional<Duration>& bar = worst.at((time - range.since) / step);
      bar = std::max(bar.value_or(0s), in_a_minute);
    }
  }
  Html bars;
  for (std::size_t at = 0; at < worst.size(); ++at) {
    if (const std::optional<Duration>& lost = worst[at]) {
      const WallTime since = range.since + (static_cast<Duration::rep>(at) * step);
      bars.add(
          R"(<a href="{}{}"><title>{}: {} a minute</title><rect x="{}.1" y="{}" width=".8" height="{}"/></a>)",
          pod_address(pod), range_parameters({since, since + step}), page_time(since),
          format_duration(*lost), at, kHeight - height_of(*lost), height_of(*lost));
    }
  }
  Html rules;
  Html scale;
  for (const Duration level : {Duration(1ms), Duration(100ms), Duration(10s)}) {
    rules.add(R"(<path class="rule" d="M0 {}h{}"/>)", kHeight - height_of(level), worst.size());
    scale.add(R"(<span style="bottom:{}%">{}</span>)", 100 * height_of(level) / kHeight,
              format_duration(level));
  }
  return Html().add(
      R"(<figure><div class="plot"><div class="scale">{}</div><svg viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" )"
      R"(aria-label="Lost time by the minute">{}{}</svg></div>{}<figcaption class="note">A bar is the time )"
      "lost in its worst minute, and leads to its own range. A gap was not "
      "recorded.</figcaption></figure>",
      scale, worst.size(), kHeight, rules, bars, time_axis(range));
}

}  // namespace cpuwarden
