#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/client/diagnosis/aspects.h"

namespace cpuwarden {

std::string_view aspect_of(const Verdict& verdict) {
  if (!verdict.cpus.empty()) {
    return "stalls";
  }
  return verdict.cause.ends_with("_limit") ? "throttling" : "run_delay";
}

void show(const Verdict& verdict, Aspect& aspect) {
  aspect.rating = verdict.harms ? Rating::kHarm : Rating::kOk;
  aspect.summary = verdict.sentence(local_time);
  aspect.remedy = verdict.remedy;
  aspect.loss = verdict.share;
}

Aspect assess_stalls(const PodEvidence& evidence) {
  if (!evidence.machine.stalls_unrecorded_because.empty()) {
    return unmeasured(evidence.machine.stalls_unrecorded_because);
  }
  Aspect aspect{.rating = Rating::kOk, .summary = "Others cost it less than its own threads do."};
  std::vector<CulpritTime> culprits;
  for (const CpuView* cpu : evidence.cpus) {
    if (!cpu->stalls || cpu->stalls->recorded == 0s) {
      return unmeasured(fmt::format(
          "CPU {} has not been recorded yet, which begins a grace after it is assigned", cpu->cpu));
    }
    for (const CulpritTime& time : cpu->stalls->culprits) {
      add_time(time, culprits);
    }
  }
  const Verdict& verdict = evidence.pod.lost_time;
  if (verdict.range.empty()) {
    return unmeasured("the agent is older than this command; upgrade it");
  }
  if (!verdict.harms || aspect_of(verdict) == "stalls") {
    show(verdict, aspect);
  }
  keep_largest(culprits.size(), culprits);
  std::ranges::transform(culprits, std::back_inserter(aspect.details), &CulpritTime::str);
  return aspect;
}

Diagnosis diagnose_past(const Verdict& verdict, std::vector<std::string> details,
                        std::vector<FindingView> findings) {
  Aspect aspect = unmeasured("nothing was recorded of the pod then");
  aspect.id = "stalls";
  if (!verdict.range.empty()) {
    show(verdict, aspect);
    aspect.id = verdict.cause.empty() ? "stalls" : aspect_of(verdict);
  }
  aspect.title = aspect.id == "run_delay" ? "run delay" : aspect.id;
  aspect.details = std::move(details);
  // The history has nothing about the other aspects, so it never gives the all clear.
  std::string conclusion = verdict.range.empty()
                               ? "Nothing explains it, but this is no all clear."
                               : "Nothing explains it in the time that the pod lost.";
  if (!findings.empty()) {
    conclusion += " See the findings that were open then.";
  }
  return {.rating = verdict.harms ? Rating::kHarm : Rating::kUnknown,
          .aspects = {aspect},
          .findings = std::move(findings),
          .cause = verdict.harms ? aspect.id : "",
          .conclusion = verdict.harms ? "Likeliest cause: " + aspect.summary : conclusion,
          .remedy = aspect.remedy,
          .lost_time = verdict};
}

}  // namespace cpuwarden
