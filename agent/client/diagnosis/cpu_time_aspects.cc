#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/client/diagnosis/aspects.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

constexpr double kHarmfulShare = 0.01;       // as a share of wall time
constexpr double kLongQueue = 0.1;           // as a share of the container's run time
constexpr Duration kFewTicks = 30ms;         // /proc/stat counts in ticks of 10 ms
constexpr double kHarmfulInterrupts = 1000;  // device interrupts a second on one CPU
// An intruder unseen for this long has left, even if an audit was late.
constexpr Duration kLeft = 25s;
constexpr std::string_view kTooSoon =
    "that takes two readings of the same containers; ask again in half a minute";

double ratio(Duration part, Duration whole) {
  return whole > 0s ? to_seconds(part) / to_seconds(whole) : 0;
}

// Assesses the CFS quota of a container or of the pod.
Aspect assess_quota(const std::string& whose, const ThrottlingView& throttling,
                    std::optional<Duration> counted, bool is_pinned) {
  const std::optional<Duration> span = throttling.span ? throttling.span : counted;
  if (!throttling.quota) {
    return unmeasured(fmt::format("the quota of {} could not be read", whose));
  }
  if (const auto periods = static_cast<double>(throttling.recent_periods.value_or(0));
      periods > 0 && span.has_value()) {
    const double period = static_cast<double>(throttling.quota->period_us) / 1e6;
    return {.rating = Rating::kHarm,
            .summary = fmt::format("The CFS quota of {} throttled it {} times in {}.", whose,
                                   periods, format_duration(*span)),
            .remedy = is_pinned ? remedy("lift-pinned-quota") : remedy("raise-limit"),
            .loss = std::min(1.0, periods * period / to_seconds(*span))};
  }
  if (throttling.quota->is_unlimited() || throttling.periods == 0U || throttling.recent_periods) {
    return {.rating = Rating::kOk};
  }
  return unmeasured(throttling.periods
                        ? std::string(kTooSoon)
                        : whose + " has a quota, and its throttling could not be read");
}

std::string quota_detail(const std::string& name, const CfsQuota& quota,
                         std::optional<std::uint64_t> periods) {
  return fmt::format(
      "{}: {}{}", name, quota.is_unlimited() ? "no quota" : "quota " + quota.str() + " CPU",
      periods > 0U ? fmt::format("; throttled {} times since it started", periods.value_or(0))
                   : "");
}

// The part of a container's run-queue wait during which others ran on its CPUs.
Duration taken_from(const ContainerView& container, const PodEvidence& evidence, Duration span) {
  double share = 0;
  for (const CpuView* cpu : evidence.cpus) {
    share += container.exclusive.contains(cpu->cpu) ? cpu->taken() : 0;
  }
  return std::chrono::duration_cast<Duration>(share * span);
}

Aspect assess_queue(const ContainerView& container, Duration delay, const PodEvidence& evidence,
                    Duration span) {
  if (ratio(delay, span) <= kHarmfulShare ||
      (container.run > 0s && ratio(delay, container.run.value_or(0s)) <= kLongQueue)) {
    return {.rating = Rating::kOk};
  }
  const std::string waited = fmt::format("Container {} waited {} for a CPU in {}", container.name,
                                         format_duration(delay), format_duration(span));
  const bool is_pinned = !container.exclusive.empty();
  if (!is_pinned && !evidence.cpus.empty()) {
    return {.rating = Rating::kNote,
            .summary = waited + ", but it is not the pinned one.",
            .remedy = remedy("pin-the-pod")};
  }
  const Duration taken = taken_from(container, evidence, span);
  const bool was_throttled =
      container.throttling.recent_periods > 0U || evidence.pod.throttling.recent_periods > 0U;
  if (is_pinned && (delay <= 2 * taken || was_throttled)) {
    return {
        .rating = Rating::kNote,
        .summary = waited + (was_throttled ? ", while it was throttled." : ", behind intruders.")};
  }
  return {
      .rating = Rating::kHarm,
      .summary = waited + (is_pinned ? ", behind the pod's own threads." : " in the shared pool."),
      .remedy = is_pinned ? remedy("fewer-threads") : remedy("raise-request"),
      .loss = ratio(delay - taken, container.run.value_or(0s) + delay)};
}

// Keeps the details, and the graver of the two ratings.
void fold(Aspect part, Aspect& whole) {
  const auto gravity = [](const Aspect& aspect) {
    return std::tuple(aspect.rating == Rating::kHarm, aspect.rating == Rating::kUnknown,
                      aspect.rating == Rating::kNote, aspect.loss);
  };
  if (gravity(part) > gravity(whole)) {
    part.details = std::move(whole.details);
    whole = std::move(part);
  }
}

// core_intruded has a warning for other workloads and a note for all else, and either may be
// ignored.
bool is_ignored(const Intruder& intruder, const PodEvidence& evidence) {
  const FindingView* about_it = nullptr;
  for (const FindingView& finding : evidence.findings) {
    if (finding.kind == Kind::kCoreIntruded && finding.cpus.contains(intruder.cpu) &&
        (finding.severity == Severity::kInfo ? about_it == nullptr : intruder.by == UsedBy::kPod)) {
      about_it = &finding;
    }
  }
  return about_it != nullptr && about_it->ignored;
}

Aspect blame(const Intruder& worst, const MachineView& heeded) {
  Duration total{};
  for (const Intruder& one : heeded.intruders) {
    total += one.cpu == worst.cpu ? one.total : 0s;
  }
  const Duration watched = value_in(heeded.cpus, worst.cpu).watched_for.value_or(kIntrusionWindow);
  const bool has_left = worst.ago > kLeft;
  return {.rating = Rating::kHarm,
          .summary = fmt::format(
              "{} took {} of CPU {} in {}, {} at worst{}.", identity_of(worst),
              format_duration(worst.total), worst.cpu, format_duration(std::max(watched, total)),
              format_duration(worst.longest),
              has_left ? fmt::format(", but was last seen {}s ago", worst.ago / 1s) : ""),
          .remedy = remedy_for({.name = worst.process, .by = worst.by, .origin = worst.origin},
                               worst.cpu, NodeTraits{}),
          .loss = has_left ? 0 : std::min(1.0, ratio(total, watched))};
}

// Says which CPUs were not watched for intruders. Empty if all were.
std::string gap_in_watch(const PodEvidence& evidence) {
  for (const CpuView* cpu : evidence.cpus) {
    if (cpu->watched_for.value_or(0s) < 1s || cpu->pod_uid != evidence.pod.uid) {
      return fmt::format(
          "CPU {} has not been watched yet, which begins a grace after it is assigned", cpu->cpu);
    }
    if (!cpu->load || cpu->share(UsedBy::kUnknown) > kHarmfulShare) {
      return fmt::format(
          "the agent can't tell who ran on CPU {}; give it the host's PID "
          "namespace, or more --bpf.slots",
          cpu->cpu);
    }
  }
  return {};
}

std::string rates_of(const std::map<std::string, std::uint64_t>& counts, Duration span,
                     std::size_t most, std::string_view prefix = "") {
  std::vector<std::pair<std::string, std::uint64_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, std::greater{}, &decltype(sorted)::value_type::second);
  sorted.resize(std::min(sorted.size(), most));
  std::vector<std::string> parts;
  for (const auto& [name, count] : sorted) {
    const double rate = static_cast<double>(count) / to_seconds(span);
    parts.push_back(fmt::format("{}{} {:.{}f}/s", prefix, name, rate, rate < 10 ? 1 : 0));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

Aspect assess_interrupts_on(int cpu, CpuInterrupts interrupts, Duration span, bool asked_for_none) {
  const auto is_much = [&](Duration time) {
    return time >= kFewTicks && ratio(time, span) > kHarmfulShare;
  };
  const Duration steal = value_in(interrupts.time, "steal");
  const Duration handling = value_in(interrupts.time, "irq") + value_in(interrupts.time, "softirq");
  if (is_much(steal) && steal > handling) {
    return {.rating = Rating::kHarm,
            .summary =
                fmt::format("The hypervisor took {} of CPU {}.", percent(ratio(steal, span)), cpu),
            .remedy = remedy("pin-virtual-cpus"),
            .loss = ratio(steal, span)};
  }
  std::erase_if(interrupts.devices,
                [](const auto& device) { return device.first.contains(" vfio-"); });
  double rate = 0;
  for (const auto& [device, count] : interrupts.devices) {
    rate += static_cast<double>(count) / to_seconds(span);
  }
  const bool harms =
      is_much(handling) || rate >= kHarmfulInterrupts || (rate > 0 && asked_for_none);
  if (!harms && rate == 0) {
    return {.rating = Rating::kOk};
  }
  const std::string devices = rates_of(interrupts.devices, span, 2, "IRQ ");
  return {.rating = harms ? Rating::kHarm : Rating::kNote,
          .summary = is_much(handling)
                         ? fmt::format("Interrupts took {} of CPU {}; from devices: {}.",
                                       percent(ratio(handling, span)), cpu, devices)
                         : fmt::format("Devices interrupt CPU {}: {}.", cpu, devices),
          .remedy = remedy("see-isolation", {{"node", "NODE"}}),
          .loss = is_much(handling) ? ratio(handling, span) : 0};
}

}  // namespace

Aspect assess_throttling(const PodEvidence& evidence) {
  const PodView& pod = evidence.pod;
  Aspect aspect{.rating = Rating::kOk, .summary = "No quota is throttling it."};
  const auto add = [&](const std::string& whose, const std::string& name,
                       const ThrottlingView& one) {
    if (one.quota) {
      aspect.details.push_back(quota_detail(name, *one.quota, one.periods));
    }
    fold(assess_quota(whose, one, pod.counted, !pod.exclusive.empty()), aspect);
  };
  for (const ContainerView& container : pod.containers) {
    if (container.exclusive.empty() && !container.throttling.quota &&
        !evidence.machine.sources.ok(Source::kPods)) {
      fold(unmeasured(fmt::format("the quota of unpinned container {} is read only with API access",
                                  container.name)),
           aspect);
    } else {
      add("container " + container.name, container.name, container.throttling);
    }
  }
  add("the pod", "the pod", pod.throttling);

  return aspect;
}

Aspect assess_run_delay(const PodEvidence& evidence) {
  const PodView& pod = evidence.pod;
  if (!pod.timed) {
    return unmeasured(std::string(kTooSoon));
  }
  Aspect aspect{.rating = Rating::kOk, .summary = "It hardly waits for a CPU."};
  bool has_run = false;
  for (const ContainerView& container : pod.containers) {
    if (!container.delay) {
      return unmeasured("the kernel has counted no delay for any pod; it needs CONFIG_SCHED_INFO");
    }
    has_run =
        has_run || (container.run > 0s && (!container.exclusive.empty() || pod.exclusive.empty()));
    aspect.details.push_back(fmt::format("{}: ran {} and waited {} in {}", container.name,
                                         format_duration(container.run.value_or(0s)),
                                         format_duration(*container.delay),
                                         format_duration(*pod.timed)));
    fold(assess_queue(container, *container.delay, evidence, *pod.timed), aspect);
  }
  // A wait is counted when it ends, so a starved pod looks like one that sleeps.
  return has_run ? aspect
                 : unmeasured("it was not seen to run in the last " + format_duration(*pod.timed));
}

Aspect assess_intruders(const PodEvidence& evidence) {
  MachineView heeded{.cpus = evidence.machine.cpus};
  heeded.intrusion_limits = evidence.machine.intrusion_limits;
  std::vector<std::string> details;
  for (const Intruder& one : evidence.machine.intruders) {
    if (!evidence.pod.exclusive.contains(one.cpu)) {
      continue;
    }
    const bool ignored = is_ignored(one, evidence);
    details.push_back(fmt::format("{} on CPU {}: {} in {} stay{}, worst {}{}", identity_of(one),
                                  one.cpu, format_duration(one.total), one.stays,
                                  one.stays == 1 ? "" : "s", format_duration(one.longest),
                                  ignored ? " (ignored)" : ""));
    if (!ignored) {
      heeded.intruders.push_back(one);
    }
  }
  const CpuSet intruded = heeded.intruded();
  Aspect aspect;
  if (const std::string gap = gap_in_watch(evidence); !intruded.empty()) {
    // One long stay is worse than more time in short ones, unless those are too much themselves.
    const IntrusionLimits& limits = heeded.intrusion_limits;
    const auto excess = [&](const Intruder& one) {
      const bool takes_much = ratio(one.total, kIntrusionWindow) > limits.share;
      return std::tuple(intruded.contains(one.cpu), takes_much, one.longest >= limits.stay,
                        one.total);
    };
    aspect = blame(*std::ranges::max_element(heeded.intruders, {}, excess), heeded);
  } else if (!gap.empty()) {
    aspect = unmeasured(gap);
  } else if (heeded.intruders.size() < details.size()) {
    aspect = {.rating = Rating::kIgnored, .summary = "Others ran on its CPUs."};
  } else {
    const auto* newest = *std::ranges::min_element(evidence.cpus, {}, &CpuView::watched_for);
    aspect = {.rating = Rating::kOk,
              .summary = fmt::format(
                  "{} in {}.",
                  details.empty() ? "Nobody else ran on its CPUs" : "Others took next to nothing",
                  format_duration(newest->watched_for.value_or(0s)))};
  }
  aspect.details = std::move(details);
  return aspect;
}

Aspect assess_interrupts(const PodEvidence& evidence) {
  const PodView& pod = evidence.pod;
  if (!pod.counted) {
    return unmeasured(std::string(kTooSoon));
  }
  const FindingView* finding = evidence.finding(Kind::kIrqOnExclusive);
  Aspect aspect{.rating = Rating::kOk,
                .summary = fmt::format(
                    "Interrupts took little time in {}, and none was from the host's devices.",
                    format_duration(*pod.counted))};
  for (const CpuView* cpu : evidence.cpus) {
    const CpuInterrupts* interrupts = find_in(pod.interrupts, cpu->cpu);
    if (interrupts == nullptr) {
      fold(unmeasured(fmt::format("there are no counts for CPU {}", cpu->cpu)), aspect);
      continue;
    }
    aspect.details.push_back(
        fmt::format("CPU {}: {}", cpu->cpu, rates_of(interrupts->counts, *pod.counted, 3)));
    fold(assess_interrupts_on(cpu->cpu, *interrupts, *pod.counted,
                              finding != nullptr && finding->cpus.contains(cpu->cpu)),
         aspect);
    if (interrupts->time.empty()) {
      fold(unmeasured("/proc/stat does not say what time they took"), aspect);
    }
  }
  return aspect;
}

}  // namespace cpuwarden
