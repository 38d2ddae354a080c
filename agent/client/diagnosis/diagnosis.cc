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
  if ((aspect.verdict == Verdict::kHarm || aspect.verdict == Verdict::kNote) && rule.finding &&
      evidence.ignores(*rule.finding)) {
    aspect.verdict = Verdict::kIgnored;
  }
  return aspect;
}

// The aspect that a finding is about, where that aspect's own measurements may not show it.
std::string_view aspect_of(const FindingView& finding) {
  if (finding.kind == Kind::kCpuQuotaDrift) {
    return "throttling";
  }
  const bool is_mems_drift = finding.kind == Kind::kCpusetDrift && finding.about.resource == "mems";
  return is_mems_drift || finding.kind == Kind::kHugepagesDrift ? "memory" : "";
}

// No aspect is called fine while a finding about it is open.
void apply_findings(const PodEvidence& evidence, Aspect& aspect) {
  for (const FindingView& finding : evidence.findings) {
    const bool harms = finding.kind == Kind::kCpusetDrift;
    if (aspect_of(finding) != aspect.id || finding.ignored || !is_about(finding, evidence.pod) ||
        (!harms && aspect.verdict != Verdict::kOk)) {
      continue;
    }
    aspect.verdict = harms ? Verdict::kHarm : Verdict::kNote;
    aspect.summary = finding.message + ".";
    aspect.advice = finding.advice;
    aspect.loss = harms ? kRootCauseLoss : 0;
  }
}

std::string titles_of(const std::vector<Aspect>& aspects, Verdict verdict, std::string_view but) {
  std::vector<std::string_view> titles;
  for (const Aspect& aspect : aspects) {
    if (aspect.verdict == verdict && aspect.id != but) {
      titles.push_back(aspect.title);
    }
  }
  return join(titles, ", ");
}

void conclude(Diagnosis& diagnosis) {
  const auto& aspects = diagnosis.aspects;
  const auto has = [&](Verdict verdict) { return !titles_of(aspects, verdict, "").empty(); };
  const auto mention = [&](std::string_view lead, Verdict verdict) {
    if (const std::string titles = titles_of(aspects, verdict, diagnosis.cause); !titles.empty()) {
      diagnosis.conclusion += fmt::format(" {}: {}.", lead, titles);
    }
  };
  const Aspect& worst = *std::ranges::max_element(aspects, {}, [](const Aspect& aspect) {
    const double loss = aspect.verdict == Verdict::kHarm ? aspect.loss : 0;
    // Stalls repeat the time that other aspects have measured, so those come first.
    return std::tuple(aspect.verdict == Verdict::kHarm, aspect.verdict == Verdict::kNote,
                      aspect.id != "stalls" ? loss : 0, loss);
  });
  const bool has_finding = std::ranges::any_of(
      diagnosis.findings, [](const FindingView& finding) { return !finding.ignored; });

  if (has(Verdict::kHarm)) {
    diagnosis.verdict = Verdict::kHarm;
    diagnosis.cause = worst.id;
    diagnosis.conclusion = "Likeliest cause: " + worst.summary;
    mention("Also harmful", Verdict::kHarm);
  } else if (has(Verdict::kUnknown)) {
    diagnosis.conclusion = "No cause found, but this is no all clear.";
  } else if (has(Verdict::kNote) || has_finding) {
    diagnosis.verdict = Verdict::kNote;
    diagnosis.conclusion =
        has_finding ? "No cause found, but see the findings." : "No cause found.";
  } else if (has(Verdict::kIgnored)) {
    diagnosis.verdict = Verdict::kIgnored;
    diagnosis.conclusion = "No cause found but what is ignored.";
  } else {
    diagnosis.verdict = Verdict::kOk;
    diagnosis.conclusion =
        "All clear: everything above was measured, and none of it is harming the pod.";
  }
  if (worst.verdict == Verdict::kHarm || worst.verdict == Verdict::kNote) {
    diagnosis.advice = worst.advice;
    diagnosis.command = worst.command;
  }
  // The stall recorder knows which of the intruders or interrupts it was, and so what to run.
  if (const Aspect& stalls = aspects.back();
      stalls.verdict == Verdict::kHarm && (worst.id == "intruders" || worst.id == "interrupts")) {
    diagnosis.command = stalls.command;
  }
  if (diagnosis.verdict != Verdict::kHarm) {
    mention("May add jitter", Verdict::kNote);
  }
  mention("Ignored", Verdict::kIgnored);
  mention("Not measured", Verdict::kUnknown);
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
  Diagnosis diagnosis{.findings = evidence.findings};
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
