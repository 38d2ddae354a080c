#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/per_cpu_findings.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/crio.h"
#include "agent/node/derive/power.h"

namespace cpuwarden {
namespace {

// Drivers round a limit to a P-state.
constexpr long kFrequencyStepKhz = 100'000;

// One setting, as a profile would leave it and as it is. Frequencies are in kHz.
struct Comparison {
  std::string expected;  // empty if the profile does not say
  std::string actual;
  bool agrees = true;
};

std::string as_quantity(long khz) { return Quantity::from_units(khz * 1000).decimal(); }

Comparison compare_frequency(const FrequencyLimit& limit, long actual, const CpuTuning& cpu) {
  if (limit == FrequencyLimit{} || actual == 0 || cpu.hardware_max_khz <= cpu.hardware_min_khz) {
    return {};
  }
  long khz = limit.offset_khz;
  if (limit.share) {
    khz += cpu.hardware_min_khz +
           std::lround(*limit.share *
                       static_cast<double>(cpu.hardware_max_khz - cpu.hardware_min_khz));
  }
  khz = std::clamp(khz, cpu.hardware_min_khz, cpu.hardware_max_khz);
  return {as_quantity(khz), as_quantity(actual), std::abs(khz - actual) < kFrequencyStepKhz};
}

Comparison compare(std::string_view resource, const PowerProfile& profile, const CpuTuning& cpu) {
  if (resource == "governor") {
    return {profile.governor, cpu.governor,
            cpu.governor.empty() || cpu.governor == profile.governor};
  }
  return resource == "min_freq" ? compare_frequency(profile.min, cpu.min_khz, cpu)
                                : compare_frequency(profile.max, cpu.max_khz, cpu);
}

// The workload that still lists the CPU, or whose profile has the value that the CPU has.
const PowerWorkload* culprit(int cpu, std::string_view resource, const CpuTuning& tuning,
                             const Objects& objects) {
  const PowerWorkload* alike = nullptr;
  for (const PowerWorkload& workload : objects.workloads) {
    if (workload.cpus.contains(cpu)) {
      return &workload;
    }
    if (const PowerProfile* profile = profile_for(objects, workload, workload.profile)) {
      const Comparison theirs = compare(resource, *profile, tuning);
      alike = !theirs.expected.empty() && theirs.agrees ? &workload : alike;
    }
  }
  return alike;
}

// The CPUs that CRI-O may have tuned for a pod that still lives. A pod in back-off keeps its own.
CpuSet tuned_for_live_pods(std::string_view annotation, const CpuState& state) {
  CpuSet tuned;
  for (const auto& [cpu, holder] : state.ownership.cpus) {
    const Pod* pod = pod_spec(state, holder.pod_uid);
    if (holder.pod_uid.empty() || is_gone(holder.liveness)
            ? state.ownership.pinned.contains(cpu)
            : pod == nullptr || pod->has_annotation_under(annotation)) {
      tuned.add(cpu);
    }
  }
  for (const CrioContainer& container : crio_containers(state)) {
    tuned |= container.pod.has_annotation_under(annotation) ? container.cpus : CpuSet{};
  }
  // Without the pod's spec, any pinned container may have been given shared CPUs.
  for (const RunningContainer& running : running_containers(state)) {
    if (pod_spec(state, running.pod_uid) == nullptr &&
        state.claims.entry(running.pod_uid, running.name) != nullptr) {
      tuned |= running.cgroup.cpus.value_or(CpuSet{});
    }
  }
  return tuned;
}

// A performance profile bans no CPU for good, unless it bans all but the reserved ones.
Findings interrupts_not_given_back(const CpuState& state, const HostIsolation& host) {
  const Known<CpuSet>& reserved = state.ownership.reserved;
  if (!state.sources.ok(Source::kIsolation) || !host.crio_steers_irqs ||
      !host.default_irq_affinity.is_known() || !reserved.is_known()) {
    return {};
  }
  const CpuSet for_pods = state.topology.online - reserved.value();
  const CpuSet banned = for_pods - host.default_irq_affinity.value();
  const CpuSet left = banned - tuned_for_live_pods(kIrqAnnotation, state);
  if (left.empty() || banned == for_pods) {
    return {};
  }
  return {{.subject = "irq_affinity",
           .cpus = left,
           .per_cpu = true,
           .resource = "irq_affinity",
           .message = "still banned from interrupts for a container that is gone"}};
}

}  // namespace

Findings check_power_tuning_drift(const CpuState& state, const TuningState& tunings) {
  const Objects& objects = state.objects;
  const PowerWorkload* shared = shared_workload(objects);
  const PowerProfile* profile =
      shared != nullptr ? profile_for(objects, *shared, shared->profile) : nullptr;
  if (profile == nullptr) {
    return {};
  }
  PerCpuFindings findings;
  for (const int cpu : state.ownership.ownerless() - reserved_by_manager(objects)) {
    const CpuTuning tuning = value_in(tunings.tuning, cpu);
    for (const char* resource : {"governor", "min_freq", "max_freq"}) {
      const Comparison now = compare(resource, *profile, tuning);
      const PowerWorkload* workload =
          now.agrees ? nullptr : culprit(cpu, resource, tuning, objects);
      if (workload != nullptr) {
        findings.add(
            cpu, {.object = workload->ref.str(),
                  .resource = resource,
                  .expected = now.expected,
                  .actual = now.actual,
                  .message = fmt::format("{} was left at {} by profile {}; the shared "
                                         "profile has {}",
                                         resource, now.actual, workload->profile, now.expected)});
      }
    }
  }
  return findings.all();
}

Findings check_crio_tuning_drift(const CpuState& state, const TuningState& tunings,
                                 const IsolationState& host) {
  const CpuSet with_governor = tuned_for_live_pods(kGovernorAnnotation, state);
  const CpuSet with_latency = tuned_for_live_pods(kIdleStatesAnnotation, state);
  PerCpuFindings findings;
  for (const SavedTuning& saved : tunings.crio_saved) {
    const CpuTuning tuning = value_in(tunings.tuning, saved.cpu);
    const bool is_governor = saved.resource == "governor";
    const std::string& actual = is_governor ? tuning.governor : tuning.resume_latency;
    if (actual.empty() || actual == saved.value ||
        (is_governor ? with_governor : with_latency).contains(saved.cpu)) {
      continue;
    }
    findings.add(saved.cpu,
                 {.resource = saved.resource,
                  .expected = saved.value,
                  .actual = actual,
                  .message = fmt::format("{} was left at {} for a container that is gone; CRI-O "
                                         "saved {} to put back",
                                         saved.resource, actual, saved.value)});
  }
  Findings all = findings.all();
  std::ranges::move(interrupts_not_given_back(state, host.isolation), std::back_inserter(all));
  return all;
}

}  // namespace cpuwarden
