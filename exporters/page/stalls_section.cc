#include <algorithm>
#include <cmath>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostUnfoldedCharts = 12;
// A chart's unit is a quarter of a power of ten, from a microsecond up.
constexpr int kUnitsInADecade = 4;
constexpr int kChartHeight = 32;

struct StallChart {
  const CpuReport* cpu = nullptr;
  Duration stalled{};
  Duration longest{};
  std::string bars;  // an SVG path; empty if no minute was recorded
};

// A minute that was recorded has a bar even without a stall, so that a gap means unknown.
long bar_height(Duration stalled) {
  const double microseconds = std::max(1.0, to_seconds(stalled) * 1e6);
  return std::min<long>(kChartHeight, 1 + std::lround(kUnitsInADecade * std::log10(microseconds)));
}

StallChart chart_of(const CpuReport& cpu, const std::vector<const StallMinute*>& hour) {
  StallChart chart{.cpu = &cpu};
  for (std::size_t at = 0; at < hour.size(); ++at) {
    if (const auto* minute = hour[at] != nullptr ? hour[at]->find(cpu.cpu) : nullptr) {
      chart.stalled += minute->stalled;
      chart.longest = std::max(chart.longest, minute->longest);
      chart.bars += fmt::format("M{} {}v-{}", at, kChartHeight, bar_height(minute->stalled));
    }
  }
  return chart;
}

Duration recent_steal(const Timeline& timeline, int cpu) {
  const auto& base = timeline.audits[timeline.audits.front().report.audit ? 0 : 1].report.audit;
  const CpuInterrupts* now = find_in(timeline.latest.report.audit->interrupts, cpu);
  const CpuInterrupts* before = base ? find_in(base->interrupts, cpu) : nullptr;
  return now != nullptr && before != nullptr
             ? value_in(now->time, "steal") - value_in(before->time, "steal")
             : Duration::zero();
}

std::string chart_summary(const StallChart& chart, const Timeline& timeline) {
  if (chart.bars.empty()) {
    return "not recorded yet";
  }
  std::string text = chart.stalled > 0s ? format_duration(chart.stalled) + " in all" : "none seen";
  if (chart.longest > 0s) {
    text += ", the longest " + format_duration(chart.longest);
  }
  const RecentStalls* recent =
      find_in(timeline.latest.report.observation->stalls.stalls, chart.cpu->cpu);
  if (recent != nullptr && !recent->culprits.empty()) {
    text += "; lately most by " + recent->culprits.front().culprit.str();
  }
  if (const Duration steal = recent_steal(timeline, chart.cpu->cpu); steal > 0s) {
    text += fmt::format("; the hypervisor lately stole {}", format_duration(steal));
  }
  return text;
}

Html chart_figure(const StallChart& chart, const Timeline& timeline) {
  const auto level = [](Duration time) { return kChartHeight - bar_height(time); };
  return Html().add(
      R"(<figure id="stalls{0}"><figcaption><b>CPU {0}</b> {1} <small>{2}</small></figcaption>)"
      R"(<svg viewBox="-.5 0 {3} {4}" preserveAspectRatio="none" role="img" )"
      R"(aria-label="Stalls by the minute"><path class="rule" d="M-1 {5}h99M-1 {6}h99"/>)"
      R"(<path d="{7}"/></svg></figure>)",
      chart.cpu->cpu, chart.cpu->holder.pod.str(), chart_summary(chart, timeline),
      StallMinutes::kKept, kChartHeight, level(1ms), level(1s), chart.bars);
}

Html stall_charts(const Timeline& timeline) {
  const Observation& observation = *timeline.latest.report.observation;
  const auto hour = observation.stall_minutes.up_to(timeline.latest.observed_at);
  std::vector<StallChart> charts;
  for (const CpuReport& cpu : timeline.latest.report.audit->cpus) {
    if (cpu.has_owner()) {
      charts.push_back(chart_of(cpu, hour));
    }
  }
  if (charts.empty()) {
    return Html().add("<p>No CPU is known to be pinned.</p>");
  }
  std::ranges::stable_sort(charts, std::greater{}, &StallChart::stalled);
  Html unfolded;
  Html folded;
  for (std::size_t i = 0; i < charts.size(); ++i) {
    (i < kMostUnfoldedCharts ? unfolded : folded).add("{}", chart_figure(charts[i], timeline));
  }
  Html all;
  all.add(
      R"(<p class="note">A bar is the time that a CPU's owners lost in one minute of the last )"
      "hour, with now at the right. The scale is logarithmic, with lines at 1 ms and 1 s. A gap "
      "was not recorded. Time that firmware or a hypervisor takes is not seen{}.</p>"
      R"(<div class="charts">{}</div>)",
      observation.unseen_causes.empty()
          ? ""
          : ", nor on this kernel: " + join(observation.unseen_causes, ", "),
      unfolded);
  if (!folded.empty()) {
    all.add(R"(<details><summary>{} more, which lost no more than these</summary>)"
            R"(<div class="charts">{}</div></details>)",
            charts.size() - kMostUnfoldedCharts, folded);
  }
  return all;
}

}  // namespace

Html stalls_section(const Timeline& timeline) {
  const std::string& why = timeline.latest.report.observation->stalls.stalls_unrecorded_because;
  return Html().add(
      R"(<section id="stalls"><h2>Stalls of pinned CPUs</h2>{}</section>)",
      why.empty() ? stall_charts(timeline) : Html().add("<p>They are not recorded: {}.</p>", why));
}

}  // namespace cpuwarden
