#include <algorithm>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/client/diagnosis/aspects.h"
#include "agent/node/derive/stalls/remedy.h"

namespace cpuwarden {
namespace {

// The limits for a pod that declares no budget.
constexpr Duration kHarmfulStall = 1ms;
constexpr double kHarmfulCulpritShare = 0.05;

constexpr double kHarmfulStealShare = 0.01;

bool is_harmful(const Stall& stall, std::optional<Duration> budget) {
  return budget ? stall.length > *budget
                : stall.length >= kHarmfulStall && stall.culprit.by != UsedBy::kIdle;
}

// `minute.culprits` need not be sorted.
Aspect assess_minute(const PodName& pod, PastMinute minute) {
  keep_largest(minute.culprits.size(), minute.culprits);
  const auto share_of = [&](const CulpritTime& time) {
    return std::min(1.0, to_seconds(time.total) /
                             to_seconds(std::max<Duration>(minute.recorded, 1s)) /
                             std::max(1, time.cpus.size()));
  };
  Aspect aspect{.verdict = Verdict::kHarm};
  for (const CulpritTime& time : minute.culprits) {
    aspect.details.push_back(fmt::format("{} on {}: {} in {}", time.culprit.str(),
                                         time.cpus.phrase(), format_duration(time.total),
                                         counted(time.stalls, "stall")));
  }
  const auto worst = std::ranges::max_element(minute.stalls, {}, &Stall::length);
  const auto greedy = std::ranges::find_if(minute.culprits, [&](const CulpritTime& time) {
    return time.culprit.by != UsedBy::kIdle && share_of(time) > kHarmfulCulpritShare;
  });
  Remedy remedy;
  if (greedy != minute.culprits.end()) {
    aspect.summary =
        fmt::format("It was stalled on {} for {} of the time by {}.", greedy->cpus.phrase(),
                    percent(share_of(*greedy)), greedy->culprit.str());
    aspect.loss = share_of(*greedy);
    remedy = remedy_for(greedy->culprit, *greedy->cpus.begin(), pod, minute.housekeeping);
  } else if (worst != minute.stalls.end() && is_harmful(*worst, minute.budget)) {
    aspect.summary = fmt::format(
        "It was stalled on CPU {} for {} at {} by {}{}.", worst->cpu,
        format_duration(worst->length), local_time(worst->time, 3), worst->culprit.str(),
        minute.budget ? ", over its budget of " + format_duration(*minute.budget) : "");
    remedy = remedy_for(worst->culprit, worst->cpu, pod, minute.housekeeping);
  } else {
    aspect.verdict = Verdict::kOk;
    aspect.summary = fmt::format("{}. Firmware and hypervisor time is not seen.",
                                 worst == minute.stalls.end()
                                     ? "No stall reached the threshold"
                                     : "The longest stall took " + format_duration(worst->length));
  }
  aspect.advice = remedy.advice;
  aspect.command = remedy.command;
  return aspect;
}

}  // namespace

Aspect assess_stalls(const PodEvidence& evidence) {
  if (!evidence.machine.stalls_unrecorded_because.empty()) {
    return unmeasured(evidence.machine.stalls_unrecorded_because);
  }
  PastMinute minute{.budget = evidence.pod.stall_budget,
                    .housekeeping = evidence.machine.housekeeping};
  for (const CpuView* cpu : evidence.cpus) {
    if (!cpu->stalls || cpu->stalls->recorded == 0s) {
      return unmeasured(fmt::format(
          "CPU {} has not been recorded yet, which begins a grace after it is assigned", cpu->cpu));
    }
    minute.recorded = std::max(minute.recorded, cpu->stalls->recorded);
    minute.culprits.insert(minute.culprits.end(), cpu->stalls->culprits.begin(),
                           cpu->stalls->culprits.end());
    if (cpu->stalls->worst) {
      minute.stalls.push_back(*cpu->stalls->worst);
    }
  }
  return assess_minute(evidence.pod.name, std::move(minute));
}

Diagnosis diagnose_past(const PodName& pod, const PastMinute& minute) {
  Aspect aspect = minute.recorded > 0s || !minute.stalls.empty()
                      ? assess_minute(pod, minute)
                      : unmeasured(
                            "nothing was recorded then: the pod had no exclusive CPU, or the agent "
                            "was not recording");
  const double stolen =
      to_seconds(minute.stolen) / to_seconds(std::max<Duration>(minute.recorded * minute.cpus, 1s));
  if (minute.stolen > 0s) {
    aspect.details.insert(aspect.details.begin(),
                          "the hypervisor stole " + format_duration(minute.stolen));
  }
  if (aspect.verdict == Verdict::kOk && stolen > kHarmfulStealShare) {
    aspect.verdict = Verdict::kHarm;
    aspect.summary = fmt::format("The hypervisor took {} of its CPUs' time.", percent(stolen));
    aspect.advice = "Pin this machine's virtual CPUs to cores of their own on its host.";
  }
  aspect.id = aspect.title = "stalls";
  const bool harms = aspect.verdict == Verdict::kHarm;
  // The history has nothing about the other aspects, so it never gives the all clear.
  return {.verdict = harms ? Verdict::kHarm : Verdict::kUnknown,
          .aspects = {aspect},
          .cause = harms ? aspect.id : "",
          .conclusion = harms ? "Likeliest cause: " + aspect.summary
                              : "No cause found, but this is no all clear.",
          .advice = aspect.advice,
          .command = aspect.command};
}

}  // namespace cpuwarden
