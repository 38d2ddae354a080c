#include "agent/model/diagnosis.h"

#include <algorithm>

#include "agent/model/aspects.h"
#include "agent/model/lookup.h"
#include "agent/model/text.h"

namespace cpuwarden {
namespace {

using enum Source;

struct Judge {
  std::string_view id;
  std::string_view title;
  Aspect (*run)(const Patient&);
  std::vector<Source> needs;  // beside cgroups and topology
  bool needs_exclusive_cpus = false;
  std::string_view finding;  // ignoring these ignores the aspect
};

// Of two that cost the same, the earlier is the likelier cause.
const std::vector<Judge>& all_judges() {
  // clang-format off
  static const std::vector<Judge> kJudges = {
    {"cpus", "CPUs", judge_cpus, {kKubeletCpu}},
    {"siblings", "SMT siblings", judge_siblings, {kKubeletCpu}, true},
    {"memory", "NUMA memory", judge_memory, {kNumaMemory}, false, "memory_misplaced"},
    {"epp", "EPP", judge_epp, {kKubeletCpu, kCpufreq}, false, "epp_drift"},
    {"throttling", "throttling", judge_throttling, {}, false, "pinned_throttled"},
    {"run_delay", "run delay", judge_run_delay, {kBpf}},
    {"intruders", "intruders", judge_intruders, {kBpf, kKubeletCpu}, true},
    {"interrupts", "interrupts", judge_interrupts, {kInterrupts, kKubeletCpu}, true, "irq_on_exclusive"},
  };
  // clang-format on
  return kJudges;
}

Patient admit(const MachineView& machine, const PodView& pod) {
  Patient patient{.machine = machine, .pod = pod};
  for (const int id : pod.exclusive) {
    if (const CpuView* cpu = find_in(machine.cpus, id)) {
      patient.cpus.push_back(cpu);
    }
  }
  for (const FindingView& finding : machine.findings) {
    if (finding.pod_uid == pod.uid || finding.cpus.intersects(pod.exclusive) ||
        (finding.kind == "shared_pool_low" && pod.exclusive.empty())) {
      patient.findings.push_back(finding);
    }
  }
  return patient;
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

Aspect consult(const Judge& judge, const Patient& patient) {
  for (const Source source : judge.needs) {
    if (!patient.machine.sources.ok(source)) {
      return unmeasured(patient.machine.trouble_with(source));
    }
  }
  if (judge.needs_exclusive_cpus && patient.cpus.empty()) {
    return unmeasured("only exclusive CPUs are watched");
  }
  Aspect aspect = judge.run(patient);
  if ((aspect.verdict == Verdict::kHarm || aspect.verdict == Verdict::kNote) &&
      patient.ignores(judge.finding)) {
    aspect.verdict = Verdict::kIgnored;
  }
  return aspect;
}

// The aspect that a finding is about, where that aspect's own measurements may not show it.
std::string_view aspect_of(const FindingView& finding) {
  if (finding.kind == "cpu_quota_drift") {
    return "throttling";
  }
  const bool is_mems_drift = finding.kind == "cpuset_drift" && finding.resource == "mems";
  return is_mems_drift || finding.kind == "hugepages_drift" ? "memory" : "";
}

// No aspect is called fine while a finding about it is open.
void apply_findings(const Patient& patient, Aspect& aspect) {
  for (const FindingView& finding : patient.findings) {
    const bool harms = finding.kind == "cpuset_drift";
    if (aspect_of(finding) != aspect.id || finding.ignored || !is_about(finding, patient.pod) ||
        (!harms && aspect.verdict != Verdict::kOk)) {
      continue;
    }
    aspect.verdict = harms ? Verdict::kHarm : Verdict::kNote;
    aspect.summary = finding.message + ".";
    aspect.advice = finding.advice;
    aspect.loss = harms ? kRootCause : 0;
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
    return std::tuple(aspect.verdict == Verdict::kHarm, aspect.verdict == Verdict::kNote,
                      aspect.verdict == Verdict::kHarm ? aspect.loss : 0);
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
  }
  if (diagnosis.verdict != Verdict::kHarm) {
    mention("May add jitter", Verdict::kNote);
  }
  mention("Ignored", Verdict::kIgnored);
  mention("Not measured", Verdict::kUnknown);
}

}  // namespace

const FindingView* Patient::finding(std::string_view kind) const {
  const auto found = std::ranges::find_if(
      findings, [&](const FindingView& one) { return one.kind == kind && !one.ignored; });
  return found == findings.end() ? nullptr : &*found;
}

bool Patient::ignores(std::string_view kind) const {
  return finding(kind) == nullptr &&
         std::ranges::any_of(findings, [&](const FindingView& one) { return one.kind == kind; });
}

Diagnosis diagnose(const MachineView& machine, const PodView& pod) {
  const Patient patient = admit(machine, pod);
  const std::string obstacle = obstacle_to_all(machine, pod);
  Diagnosis diagnosis{.findings = patient.findings};
  for (const Judge& judge : all_judges()) {
    Aspect& aspect = diagnosis.aspects.emplace_back(
        obstacle.empty() ? consult(judge, patient) : Aspect{.summary = "Not measured."});
    aspect.id = judge.id;
    aspect.title = judge.title;
    if (obstacle.empty()) {
      apply_findings(patient, aspect);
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
