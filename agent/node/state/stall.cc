#include "agent/node/state/stall.h"

#include <fmt/format.h>
#include <algorithm>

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
      return name == kRealtimeThrottling ? "real-time throttling" : "the CFS quota";
    case Cause::kTask:
      break;
  }
  if (by == UsedBy::kIdle) {
    return "the wake-up from idle";
  }
  if (by == UsedBy::kOwner) {
    return name + " (exec'd into the pod)";
  }
  const std::string detail = function.empty() ? place : function;
  return detail.empty() ? name : fmt::format("{} ({})", name, detail);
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
  same->cpus |= time.cpus;
  same->total = std::min(same->total + time.total, kLongestTotal);
  same->stalls += time.stalls;
}

void keep_largest(std::size_t count, std::vector<CulpritTime>& totals) {
  std::ranges::sort(totals, std::greater{}, &CulpritTime::total);
  totals.resize(std::min(count, totals.size()));
}

Duration StallReading::total() const {
  Duration sum{};
  for (const CauseTotal& cause : causes) {
    sum += cause.time;
  }
  return sum;
}

bool StallReading::is_allowed(const Culprit& culprit) const {
  return std::ranges::any_of(culprits, [&](const CulpritTime& time) {
    return time.is_allowed && time.culprit == culprit;
  });
}

}  // namespace cpuwarden
