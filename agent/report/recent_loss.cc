#include "agent/report/recent_loss.h"

#include "agent/base/lookup.h"

namespace cpuwarden {

RecentLoss::RecentLoss(const Timeline& timeline, Duration span)
    : timeline_(timeline),
      now_(timeline.latest.report.audit->time +
           (timeline.latest.observed_at - timeline.latest.audited_at)) {
  for (const auto& reading : timeline.latest.report.observation->waits.recent_waits) {
    if (timeline.latest.observed_at - reading->end < span) {
      add_by_pod(*reading, waits_);
      add_queued(*reading, queued_);
      waits_span_ += reading->span;
    }
  }
  for (auto& [name, pod] : waits_) {
    pod.range = {now_ - waits_span_, now_};
    pod.recorded = waits_span_;
  }
}

// Only audits read steal time.
double RecentLoss::stolen_share(int cpu) const {
  const Reading& base = timeline_.audits[timeline_.audits.front().report.audit ? 0 : 1];
  const CpuInterrupts* now = find_in(timeline_.latest.report.audit->interrupts, cpu);
  const CpuInterrupts* before =
      base.report.audit ? find_in(base.report.audit->interrupts, cpu) : nullptr;
  const Duration span = timeline_.latest.audited_at - base.audited_at;
  if (now == nullptr || before == nullptr || span < 5s) {  // /proc/stat counts in ticks of 10 ms
    return 0;
  }
  return std::clamp(
      to_seconds(value_in(now->time, "steal") - value_in(before->time, "steal")) / to_seconds(span),
      0.0, 1.0);
}

Verdict RecentLoss::judge(const PodReport& pod) const {
  const Report& report = timeline_.latest.report;
  LostTime lost{.pod = pod.name, .node = report.audit->traits.get()};
  if (pod.exclusive.empty()) {
    if (waits_span_ > 0s) {
      lost.range = {now_ - waits_span_, now_};
      lost.waits = value_in(waits_, pod.name);
    }
    return cpuwarden::judge(lost);
  }
  PodStalls& stalls = lost.stalls.emplace(
      PodStalls{.queued = value_in(queued_, pod.name), .budget = pod.stall_budget});
  for (const int cpu : pod.exclusive) {
    const RecentStalls* recent = find_in(report.observation->stalls.stalls, cpu);
    if (recent == nullptr || recent->pod_uid != pod.uid || recent->recorded == 0s) {
      return {.pod = pod.name};
    }
    add_recent_stalls(cpu, *recent, now_, lost);
    stalls.stolen += std::chrono::round<Duration>(stolen_share(cpu) * recent->recorded);
  }
  return cpuwarden::judge(lost);
}

}  // namespace cpuwarden
