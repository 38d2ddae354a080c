#include "agent/node/derive/verdict.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "agent/base/text.h"
#include "agent/findings/make_remedy.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

// A limit that is reached at all makes the slowest requests slow.
constexpr double kHarmfulThrottling = 0.01;

double share_of_span(Duration part, Duration whole) {
  return std::min(1.0, to_seconds(part) / to_seconds(std::max<Duration>(whole, 1s)));
}

// The processes of one unit or pod are one cause, since they have one remedy.
Culprit cause_of(const Culprit& culprit) {
  return culprit.cause == Cause::kTask && !culprit.origin.empty()
             ? Culprit{.by = culprit.by, .origin = culprit.origin, .is_allowed = culprit.is_allowed}
             : culprit;
}

// A process has a second entry for the time in which it was real-time.
Duration time_under_name(std::string_view name, std::span<const CulpritTime> times) {
  Duration total{};
  for (const CulpritTime& time : times) {
    total = std::min(total + (time.culprit.name == name ? time.total : 0s), kLongestTotal);
  }
  return total;
}

struct StallCause {
  std::vector<CulpritTime> times;  // the largest first
  const Stall* worst = nullptr;
};

std::map<Culprit, StallCause> group_by_cause(const LostTime& lost, std::vector<CulpritTime> times) {
  std::ranges::sort(times, std::greater{}, &CulpritTime::total);
  std::map<Culprit, StallCause> causes;
  for (const CulpritTime& time : times) {
    causes[cause_of(time.culprit)].times.push_back(time);
  }
  for (const Stall& stall : lost.longest) {
    const Stall*& worst = causes[cause_of(stall.culprit)].worst;
    worst = worst == nullptr || stall.length > worst->length ? &stall : worst;
  }
  return causes;
}

class StallJudge {
 public:
  StallJudge(const LostTime& lost, const PodStalls& stalls, Tolerance tolerance)
      : lost_(lost),
        stalls_(stalls),
        tolerance_(tolerance),
        span_(stalls.recorded / std::max(1, stalls.cpus.size())) {}

  [[nodiscard]] std::vector<Verdict> causes() const {
    std::vector<Verdict> verdicts;
    StallCause tasks;
    Duration largest_task{};
    Duration by_execs{};
    for (const auto& [key, cause] : group_by_cause(lost_, stalls_.culprits)) {
      const Verdict verdict = weigh(cause);
      if (key.is_intruder()) {
        tasks.times.insert(tasks.times.end(), cause.times.begin(), cause.times.end());
      }
      if (key != Culprit::small_tasks()) {
        verdicts.push_back(verdict);
        largest_task = std::max(largest_task, key.is_intruder() ? verdict.lost : 0s);
        by_execs += key.is_intruder() && key.by == UsedBy::kOwner ? verdict.lost : 0s;
      }
    }
    if (const Verdict all = weigh_as_many(tasks); all.lost > 3 * largest_task) {
      verdicts.push_back(all);
    }
    verdicts.push_back(weigh_steal());
    // An exec'd process and the owner wait for each other, and the stalls have the owner's part.
    if (share_of_span(by_execs, span_) <= tolerance_.share_of_a_cpu) {
      verdicts.push_back(weigh_own_threads());
    }
    return verdicts;
  }

 private:
  [[nodiscard]] Verdict weigh(const StallCause& cause) const {
    Culprit named = cause.times.empty() ? cause.worst->culprit : cause.times.front().culprit;
    const CulpritTime sum = sum_as(named, cause.times);
    Verdict verdict{.cause = std::string(name_of(named.cause)),
                    .cpus = sum.cpus,
                    .lost = sum.total,
                    .share = share_of_span(sum.most_on_a_cpu(), span_)};
    // A pod that sleeps and wakes often pays for each wake-up, which is nobody's fault.
    const bool is_idle = named.cause == Cause::kTask && named.by == UsedBy::kIdle;
    verdict.harms =
        !is_idle && share_of_span(sum.most_on_a_cpu(), std::max(span_, tolerance_.least_span)) >
                        tolerance_.share_of_a_cpu;
    if (const Stall* worst = cause.worst) {
      verdict.worst = *worst;
      verdict.cpus.add(worst->cpu);
      // A minute's totals name only its largest culprits.
      verdict.lost = std::max(verdict.lost, (worst->range() & lost_.range).length());
      verdict.budget =
          stalls_.budget && worst->length > *stalls_.budget ? stalls_.budget : std::nullopt;
      verdict.harms = verdict.harms || verdict.budget ||
                      (!stalls_.budget && !is_idle && worst->length >= tolerance_.stall);
    }
    const int first_cpu = sum.cpus.empty() ? 0 : *sum.cpus.begin();
    const int cpu = cause.worst != nullptr ? cause.worst->cpu : first_cpu;
    named.is_realtime =
        std::ranges::any_of(cause.times,
                            [](const CulpritTime& time) { return time.culprit.is_realtime; }) ||
        named.is_realtime;
    static const NodeTraits kUnknownNode;
    verdict.remedy = remedy_for(named, cpu, lost_.node != nullptr ? *lost_.node : kUnknownNode);
    if (time_under_name(named.name, cause.times) < sum.total * 0.9 &&
        !named.name.ends_with(kAndOthers)) {
      named.name += kAndOthers;
    }
    verdict.culprit = named.str();
    return verdict;
  }

  [[nodiscard]] Verdict weigh_as_many(StallCause tasks) const {
    if (tasks.times.empty()) {
      return {};
    }
    std::ranges::sort(tasks.times, std::greater{}, [](const CulpritTime& time) {
      return std::pair(time.culprit != Culprit::small_tasks(), time.total);
    });
    Verdict verdict = weigh(tasks);
    const Culprit& example = tasks.times.front().culprit;
    verdict.culprit = Culprit::small_tasks().name +
                      (example == Culprit::small_tasks() ? "" : " such as " + example.str());
    return verdict;
  }

  [[nodiscard]] Verdict weigh_steal() const {
    const double share = share_of_span(stalls_.stolen, stalls_.recorded);
    return {.harms = share > tolerance_.share_of_a_cpu,
            .cause = std::string(kStealCause),
            .culprit = "the hypervisor",
            .cpus = stalls_.cpus,
            .lost = stalls_.stolen,
            .share = share,
            .remedy = remedy("pin-virtual-cpus")};
  }

  [[nodiscard]] Verdict weigh_own_threads() const {
    const double share = share_of_span(stalls_.queued, stalls_.recorded + stalls_.queued);
    return {.harms = share > tolerance_.share_of_wanted,
            .cause = std::string(name_of(WaitCause::kSelf)),
            .culprit = Blame{WaitCause::kSelf}.str(),
            .lost = stalls_.queued,
            .share = share,
            .remedy = remedy_for(WaitCause::kSelf)};
  }

  const LostTime& lost_;
  const PodStalls& stalls_;
  Tolerance tolerance_;
  Duration span_;  // on each CPU
};

bool is_wait_for(const Stall& wait, const Blame& blame) {
  const Culprit& culprit = wait.culprit;
  if (blame.party) {
    return culprit.origin ==
           (blame.cause == WaitCause::kPod ? blame.party->pod.str() : blame.party->account.unit);
  }
  switch (blame.cause) {
    case WaitCause::kOwnLimit:
    case WaitCause::kParentLimit:
      return culprit.cause == Cause::kThrottle;
    case WaitCause::kSelf:
      return culprit.by == UsedBy::kOwner;
    case WaitCause::kKernel:
      return culprit.by == UsedBy::kKernel;
    default:
      return blame.cause == WaitCause::kHost && culprit.by == UsedBy::kHost &&
             culprit.origin.empty();
  }
}

std::vector<Verdict> causes_of_waits(const LostTime& lost, const Waits& waits,
                                     Tolerance tolerance) {
  std::vector<Verdict> verdicts;
  const std::vector<Blame> parts = waits.parts();
  for (std::size_t index = 0; index < waits.causes.size(); ++index) {
    const auto cause = static_cast<WaitCause>(index);
    const auto is_named = [&](const Blame& part) { return part.cause == cause && part.party; };
    const auto largest = std::ranges::find_if(parts, is_named);
    const Duration time = waits.causes.at(index);
    const bool has_name =
        largest != parts.end() && (cause == WaitCause::kPod || 3 * largest->time > time);
    const Blame blame = has_name ? *largest : Blame{cause, nullptr, false, time};
    const bool is_limit = cause == WaitCause::kOwnLimit || cause == WaitCause::kParentLimit;
    // Others share the blame, so it takes all of their time to tell whether they do harm.
    const double share =
        waits.share_of_wanted(is_by_others(cause) ? waits.waited_for_others() : time);
    Verdict& verdict = verdicts.emplace_back(
        Verdict{.harms = cause != WaitCause::kIdle && cause != WaitCause::kUnknown &&
                         time > lost.range.length() * kLeastShareOfTime / 3 &&
                         waits.waited() > lost.range.length() * kLeastShareOfTime &&
                         share > (is_limit ? kHarmfulThrottling : tolerance.share_of_wanted),
                .cause = std::string(name_of(cause)),
                .culprit = blame.str() + std::string(blame.time < time * 0.9 ? kAndOthers : ""),
                .lost = time,
                .share = waits.share_of_wanted(time),
                .remedy = remedy_for(cause)});
    for (const Stall& wait : lost.longest) {
      if (is_wait_for(wait, blame) && (!verdict.worst || wait.length > verdict.worst->length)) {
        verdict.worst = wait;
      }
    }
  }
  return verdicts;
}

}  // namespace

std::string Verdict::loss(std::string (*format_time)(WallTime, int)) const {
  const std::string to =
      fmt::format("to {}{}", culprit, cpus.empty() ? "" : " on " + cpus.phrase());
  const std::string over = budget ? ", over its budget of " + format_duration(*budget) : "";
  const std::string once =
      worst ? fmt::format("{} at {}", format_duration(worst->length), format_time(worst->time, 3))
            : "";
  if (worst && lost <= worst->length * 1.01) {
    return fmt::format("lost {} {}{}", once, to, over);
  }
  const std::string part =
      share < 0.01 ? ""
                   : fmt::format(" ({:.0f}% of {})", 100 * share,
                                 cpus.empty() ? "the time that it wanted a CPU" : "a CPU");
  return fmt::format("lost {} in {}{} {}{}{}", format_duration(lost),
                     format_duration(range.length()), part, to, worst ? ", at worst " + once : "",
                     over);
}

std::string Verdict::sentence(std::string (*format_time)(WallTime, int)) const {
  if (range.empty()) {
    return "Its lost time was not recorded.";
  }
  if (lost == 0s && !harms) {
    return fmt::format("It lost no time in {}.", format_duration(range.length()));
  }
  return fmt::format("It {}{}.", loss(format_time),
                     harms ? "" : ", and no more to any other cause");
}

void Verdict::explain(Finding& finding) const {
  finding.culprit = culprit;
  finding.lost = budget && worst ? worst->length : lost;
  finding.lost_at = budget && worst ? worst->time : range.since;
  finding.remedy = remedy;
}

Verdict judge(const LostTime& lost, Tolerance tolerance) {
  std::vector<Verdict> causes;
  if (lost.stalls) {
    causes = StallJudge(lost, *lost.stalls, tolerance).causes();
  } else if (lost.waits) {
    causes = causes_of_waits(lost, *lost.waits, tolerance);
  } else {
    return {.pod = lost.pod};
  }
  // A budget is the pod's own word on what harms it.
  Verdict verdict = *std::ranges::max_element(causes, {}, [](const Verdict& one) {
    return std::tuple(one.budget.has_value(), one.harms, one.lost,
                      one.worst ? one.worst->length : 0s);
  });
  verdict.pod = lost.pod;
  verdict.range = lost.range;
  verdict.remedy = verdict.harms ? verdict.remedy : Remedy{};
  return verdict;
}

void add_recent_stalls(int cpu, const RecentStalls& recent, WallTime now, LostTime& lost) {
  PodStalls& stalls = lost.stalls ? *lost.stalls : lost.stalls.emplace();
  stalls += {.range = {now - recent.recorded, now},
             .cpus = {cpu},
             .recorded = recent.recorded,
             .culprits = recent.culprits,
             .budget = stalls.budget};
  lost.range = stalls.range;
  lost.longest.insert(lost.longest.end(), recent.longest.begin(), recent.longest.end());
}

}  // namespace cpuwarden
