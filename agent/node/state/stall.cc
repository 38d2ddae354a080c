#include "agent/node/state/stall.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/base/text.h"

namespace cpuwarden {

std::string Culprit::str() const {
  const std::string place = by == UsedBy::kPod ? "pod " + origin : origin;
  switch (cause) {
    case Cause::kIrq:
      return irq ? fmt::format("IRQ {} ({})", *irq, name) : name;
    case Cause::kSoftirq:
      return "softirq " + name;
    case Cause::kIpi:
      return fmt::format("IPI {}{}{}", name, sender.empty() ? "" : " from " + sender,
                         origin.empty() ? "" : " (" + place + ")");
    case Cause::kTimer:
      return "the timer interrupt";
    case Cause::kNmi:
      return "NMI " + name;
    case Cause::kThrottle:
      if (name == kLimitAbovePod) {
        return "a limit above the pod";
      }
      return name == kRealtimeThrottling ? "real-time throttling" : "the CFS quota";
    case Cause::kOwnMemory:
      return name == kPageFaults ? "its own page faults" : "its own memory " + name;
    case Cause::kTask:
      break;
  }
  if (by == UsedBy::kIdle) {
    return "the wake-up from idle";
  }
  if (by == UsedBy::kOwner && !origin.empty()) {
    return name + " (exec'd into the pod)";
  }
  const std::string detail = function.empty() ? place : function;
  return detail.empty() ? name : fmt::format("{} ({})", name, detail);
}

std::string CulpritTime::str() const {
  return fmt::format("{} on {}: {}{}", culprit.str(), cpus.phrase(), format_duration(total),
                     stalls > 0 ? " in " + counted(stalls, "stall") : "");
}

void add_time(const CulpritTime& time, std::vector<CulpritTime>& totals) {
  const auto same = std::ranges::find_if(totals, [&](const CulpritTime& total) {
    return total.culprit == time.culprit ||
           (total.culprit.name.ends_with(kAndOthers) && time.culprit.name.ends_with(kAndOthers) &&
            total.culprit.origin == time.culprit.origin && total.culprit.by == time.culprit.by);
  });
  if (same == totals.end()) {
    totals.push_back(time);
    return;
  }
  const Duration most = same->cpus.intersects(time.cpus)
                            ? std::min(same->most_on_a_cpu() + time.most_on_a_cpu(), kLongestTotal)
                            : std::max(same->most_on_a_cpu(), time.most_on_a_cpu());
  same->cpus |= time.cpus;
  same->total = std::min(same->total + time.total, kLongestTotal);
  same->stalls += time.stalls;
  same->on_busiest_cpu = same->cpus.size() > 1 ? std::optional(most) : std::nullopt;
}

CulpritTime sum_as(const Culprit& culprit, std::span<const CulpritTime> times) {
  CulpritTime sum{culprit};
  std::map<int, Duration> by_cpu;
  Duration most{};
  for (const CulpritTime& time : times) {
    sum.cpus |= time.cpus;
    sum.total = std::min(sum.total + time.total, kLongestTotal);
    sum.stalls += time.stalls;
    for (const int cpu : time.cpus) {
      by_cpu[cpu] = std::min(by_cpu[cpu] + time.most_on_a_cpu(), sum.total);
      most = std::max(most, by_cpu[cpu]);
    }
  }
  sum.on_busiest_cpu = sum.cpus.size() > 1 ? std::optional(most) : std::nullopt;
  return sum;
}

void keep_largest(std::size_t count, std::vector<CulpritTime>& totals) {
  const Culprit rest = Culprit::small_tasks();
  std::ranges::sort(totals, std::greater{}, &CulpritTime::total);
  std::vector<CulpritTime> kept;
  std::vector<CulpritTime> small;
  for (CulpritTime& time : totals) {
    if (kept.size() < count && time.culprit != rest) {
      kept.push_back(std::move(time));
    } else if (time.culprit.is_intruder()) {
      small.push_back(std::move(time));
    }
  }
  if (!small.empty()) {
    const CulpritTime sum = sum_as(rest, small);
    kept.insert(std::ranges::upper_bound(kept, sum.total, std::greater{}, &CulpritTime::total),
                sum);
  }
  totals = std::move(kept);
}

PodStalls& PodStalls::operator+=(const PodStalls& other) {
  constexpr std::size_t kMostCulprits = 64;
  range |= other.range;
  cpus |= other.cpus;
  for (const auto sum :
       {&PodStalls::recorded, &PodStalls::stalled, &PodStalls::stolen, &PodStalls::queued}) {
    this->*sum = std::min(this->*sum + other.*sum, kLongestTotal);
  }
  dropped += other.dropped;
  pod = other.pod;
  pod_uid = other.pod_uid;
  budget = other.budget;
  for (const CulpritTime& culprit : other.culprits) {
    add_time(culprit, culprits);
  }
  if (culprits.size() > 2 * kMostCulprits) {
    keep_largest(kMostCulprits, culprits);
  }
  return *this;
}

Duration StallReading::total() const {
  Duration sum{};
  for (const CauseTotal& cause : causes) {
    sum += cause.time;
  }
  return sum;
}

}  // namespace cpuwarden
