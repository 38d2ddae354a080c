#include "agent/client/diagnosis/diagnosis.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/client/diagnosis/aspects.h"

namespace cpuwarden {
namespace {

using enum Source;

struct AspectRule {
  std::string_view id;
  std::string_view title;
  Aspect (*run)(const PodEvidence&);
  std::vector<Source> needs;  // beside cgroups and topology
  bool needs_exclusive_cpus = false;
  std::optional<Kind> finding;  // the aspect is ignored if these findings are
};

// If two aspects cost the pod the same, the earlier one here is named as the cause.
const std::vector<AspectRule>& aspect_rules() {
  // clang-format off
  static const std::vector<AspectRule> kRules = {
    {"cpus", "CPUs", assess_cpus, {kKubeletCpu}},
    {"siblings", "SMT siblings", assess_siblings, {kKubeletCpu}, true},
    {"memory", "NUMA memory", assess_memory, {kNumaMemory}, false, Kind::kMemoryMisplaced},
    {"epp", "EPP", assess_epp, {kKubeletCpu, kCpufreq}, false, Kind::kEppDrift},
    {"throttling", "throttling", assess_throttling, {}, false, Kind::kPinnedThrottled},
    {"run_delay", "run delay", assess_run_delay, {kBpf}},
    {"intruders", "intruders", assess_intruders, {kBpf, kKubeletCpu}, true},
    {"interrupts", "interrupts", assess_interrupts, {kInterrupts, kKubeletCpu}, true, Kind::kIrqOnExclusive},
    {"stalls", "stalls", assess_stalls, {kBpf, kKubeletCpu}, true, Kind::kPodStalled},
  };
  // clang-format on
  return kRules;
}

PodEvidence gather_evidence(const MachineView& machine, const PodView& pod) {
  PodEvidence evidence{.machine = machine, .pod = pod};
  for (const int id : pod.exclusive) {
    if (const CpuView* cpu = find_in(machine.cpus, id)) {
      evidence.cpus.push_back(cpu);
    }
  }
  for (const FindingView& finding : machine.findings) {
    if (finding.is_tuning_advice()) {
      continue;
    }
    if (finding.about.pod_uid == pod.uid || finding.cpus.intersects(pod.exclusive) ||
        (finding.kind == Kind::kSharedPoolLow && pod.exclusive.empty())) {
      evidence.findings.push_back(finding);
    }
  }
  return evidence;
}

// Why nothing at all can be said. Empty if something can.
std::string obstacle_to_all(const MachineView& machine, const PodView& pod) {
  if (machine.is_stale()) {
    return fmt::format("the agent has read nothing for {}", format_duration(machine.age));
  }
  for (const Source source : {kCgroups, kTopology}) {
    if (!machine.sources.ok(source)) {
      return machine.trouble_with(source);
    }
  }
  if (!pod.containers.empty()) {
    return {};
  }
  return machine.sources.ok(kPodLogs) || machine.sources.ok(kPods)
             ? "no container of the pod is running"
             : "its containers have no names, since " + machine.trouble_with(kPodLogs);
}

// Where the lost time was recorded, it says what the counters can only suggest.
void defer_to(const Verdict& verdict, std::string_view id, Aspect& aspect) {
  if (verdict.range.empty() || id == "stalls") {
    return;
  }
  aspect.loss = 0;
  if (verdict.harms && aspect_of(verdict) == id) {
    show(verdict, aspect);
  } else if (aspect.rating == Rating::kHarm && !verdict.harms &&
             (id == "intruders" || id == "run_delay")) {
    aspect.rating = Rating::kNote;
    aspect.summary += id == "intruders" ? " The pod wanted little of that time." : "";
    aspect.remedy = {};
  }
}

Aspect assess(const AspectRule& rule, const PodEvidence& evidence) {
  for (const Source needed : rule.needs) {
    if (const Source source = evidence.machine.sources.deciding_source(needed);
        !evidence.machine.sources.ok(source)) {
      return unmeasured(evidence.machine.trouble_with(source));
    }
  }
  if (rule.needs_exclusive_cpus && evidence.cpus.empty()) {
    return unmeasured("only exclusive CPUs are watched");
  }
  Aspect aspect = rule.run(evidence);
  defer_to(evidence.pod.lost_time, rule.id, aspect);
  if ((aspect.rating == Rating::kHarm || aspect.rating == Rating::kNote) && rule.finding &&
      evidence.ignores(*rule.finding)) {
    aspect.rating = Rating::kIgnored;
  }
  return aspect;
}

// The aspect that a finding is about, where that aspect's own measurements may not show it.
std::string_view aspect_of(const FindingView& finding) {
  if (finding.kind == Kind::kCpuQuotaDrift) {
    return "throttling";
  }
  if (finding.kind == Kind::kCpuWeightDrift) {
    return "run_delay";
  }
  const bool is_mems_drift = finding.kind == Kind::kCpusetDrift && finding.about.resource == "mems";
  return is_mems_drift || finding.kind == Kind::kHugepagesDrift ||
                 finding.kind == Kind::kDeviceMisplaced
             ? "memory"
             : "";
}

// No aspect is called fine while a finding about it is open.
void apply_findings(const PodEvidence& evidence, Aspect& aspect) {
  for (const FindingView& finding : evidence.findings) {
    const bool harms = finding.kind == Kind::kCpusetDrift;
    if (aspect_of(finding) != aspect.id || finding.ignored || !is_about(finding, evidence.pod) ||
        (!harms && aspect.rating != Rating::kOk)) {
      continue;
    }
    aspect.rating = harms ? Rating::kHarm : Rating::kNote;
    aspect.summary = finding.message + ".";
    aspect.remedy = finding.remedy;
  }
}

std::string titles_of(const std::vector<Aspect>& aspects, Rating rating,
                      std::initializer_list<std::string_view> but = {}) {
  std::vector<std::string_view> titles;
  for (const Aspect& aspect : aspects) {
    if (aspect.rating == rating && std::ranges::count(but, aspect.id) == 0) {
      titles.push_back(aspect.title);
    }
  }
  return join(titles, ", ");
}

// A pod on the wrong CPUs waits for other tasks there, so its cpuset is the cause of that loss.
double rank_of(const Aspect& aspect, const Verdict& verdict) {
  const bool is_by_tasks =
      !verdict.harms || verdict.cause == "task" || aspect_of(verdict) == "run_delay";
  if (aspect.id == "cpus" && is_by_tasks) {
    return 3;
  }
  return verdict.harms && aspect.id == aspect_of(verdict) ? 2 : aspect.loss;
}

// The id of the aspect that has measured the same loss in another way, if one has.
std::string_view id_of_cause(const Aspect& worst, const Diagnosis& diagnosis) {
  static const std::map<std::string_view, std::string_view> kByCause = {{"task", "intruders"},
                                                                        {"irq", "interrupts"},
                                                                        {"softirq", "interrupts"},
                                                                        {"steal", "interrupts"},
                                                                        {"throttle", "throttling"}};
  const auto same = std::ranges::find(diagnosis.aspects,
                                      value_in(kByCause, diagnosis.lost_time.cause), &Aspect::id);
  return worst.id == "stalls" && same != diagnosis.aspects.end() && same->rating == Rating::kHarm
             ? same->id
             : worst.id;
}

void conclude(Diagnosis& diagnosis) {
  const auto& aspects = diagnosis.aspects;
  const auto has = [&](Rating rating) { return !titles_of(aspects, rating).empty(); };
  const auto mention = [&](std::string_view lead, Rating rating, std::string_view but = "") {
    if (const std::string titles = titles_of(aspects, rating, {diagnosis.cause, but});
        !titles.empty()) {
      diagnosis.conclusion += fmt::format(" {}: {}.", lead, titles);
    }
  };
  const Aspect& worst = *std::ranges::max_element(aspects, {}, [&](const Aspect& aspect) {
    const bool harms = aspect.rating == Rating::kHarm;
    return std::tuple(harms, aspect.rating == Rating::kNote,
                      harms ? rank_of(aspect, diagnosis.lost_time) : 0);
  });
  const bool has_finding = std::ranges::any_of(
      diagnosis.findings, [](const FindingView& finding) { return !finding.ignored; });

  if (has(Rating::kHarm)) {
    diagnosis.rating = Rating::kHarm;
    diagnosis.cause = id_of_cause(worst, diagnosis);
    diagnosis.conclusion = "Likeliest cause: " + worst.summary;
    mention("Also harmful", Rating::kHarm, worst.id);
  } else if (has(Rating::kUnknown)) {
    diagnosis.conclusion = "Nothing explains it, but this is no all clear.";
  } else if (has(Rating::kNote) || has_finding) {
    diagnosis.rating = Rating::kNote;
    diagnosis.conclusion =
        has_finding ? "Nothing explains it, but see the findings." : "Nothing explains it.";
  } else if (has(Rating::kIgnored)) {
    diagnosis.rating = Rating::kIgnored;
    diagnosis.conclusion = "Nothing explains it but what is ignored.";
  } else {
    diagnosis.rating = Rating::kOk;
    diagnosis.conclusion =
        "All clear: everything above was measured, and none of it is harming the pod.";
  }
  if (worst.rating == Rating::kHarm || worst.rating == Rating::kNote) {
    diagnosis.remedy = worst.remedy;
  }
  if (diagnosis.rating != Rating::kHarm) {
    mention("May add jitter", Rating::kNote);
  }
  mention("Ignored", Rating::kIgnored);
  mention("Not measured", Rating::kUnknown);
}

}  // namespace

const FindingView* PodEvidence::finding(Kind kind) const {
  const auto found = std::ranges::find_if(
      findings, [&](const FindingView& one) { return one.kind == kind && !one.ignored; });
  return found == findings.end() ? nullptr : &*found;
}

bool PodEvidence::ignores(Kind kind) const {
  return finding(kind) == nullptr &&
         std::ranges::any_of(findings, [&](const FindingView& one) { return one.kind == kind; });
}

Diagnosis diagnose(const MachineView& machine, const PodView& pod) {
  const PodEvidence evidence = gather_evidence(machine, pod);
  const std::string obstacle = obstacle_to_all(machine, pod);
  Diagnosis diagnosis{.findings = evidence.findings, .lost_time = pod.lost_time};
  for (const AspectRule& rule : aspect_rules()) {
    Aspect& aspect = diagnosis.aspects.emplace_back(
        obstacle.empty() ? assess(rule, evidence) : Aspect{.summary = "Not measured."});
    aspect.id = rule.id;
    aspect.title = rule.title;
    if (obstacle.empty()) {
      apply_findings(evidence, aspect);
    }
  }
  if (obstacle.empty()) {
    conclude(diagnosis);
  } else {
    diagnosis.conclusion = fmt::format("Nothing could be measured: {}.", obstacle);
  }
  return diagnosis;
}

}  // namespace cpuwarden
