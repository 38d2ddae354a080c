#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/per_cpu_findings.h"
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

// CRI-O applies and undoes a tuning for pods that carry its annotation.
bool owner_explains(int cpu, std::string_view annotation, const CpuState& state) {
  const CpuHolder holder = value_in(state.ownership.cpus, cpu);
  if (holder.pod_uid.empty() || is_gone(holder.liveness)) {
    return state.ownership.pinned.contains(cpu);
  }
  const Pod* pod = pod_spec(state, holder.pod_uid);
  return pod == nullptr || pod->annotations.contains(annotation);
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
        findings.add(cpu,
                     {.object = workload->ref.str(),
                      .resource = resource,
                      .expected = now.expected,
                      .actual = now.actual,
                      .message = fmt::format("{} was left at {} by profile {}; the shared "
                                             "profile has {}",
                                             resource, now.actual, workload->profile, now.expected),
                      .advice = "Repair any core_leaked finding on them first. Else restart "
                                "the power manager's node agent, which then writes every CPU."});
      }
    }
  }
  return findings.all();
}

Findings check_crio_tuning_drift(const CpuState& state, const TuningState& tunings) {
  PerCpuFindings findings;
  for (const SavedTuning& saved : tunings.crio_saved) {
    const CpuTuning tuning = value_in(tunings.tuning, saved.cpu);
    const bool is_governor = saved.resource == "governor";
    const std::string& actual = is_governor ? tuning.governor : tuning.resume_latency;
    if (actual.empty() || actual == saved.value ||
        owner_explains(saved.cpu,
                       is_governor ? "cpu-freq-governor.crio.io" : "cpu-c-states.crio.io", state)) {
      continue;
    }
    findings.add(saved.cpu,
                 {.resource = saved.resource,
                  .expected = saved.value,
                  .actual = actual,
                  .message = fmt::format("{} was left at {} for a container that is gone; CRI-O "
                                         "saved {} to put back",
                                         saved.resource, actual, saved.value),
                  .advice = fmt::format("Write the saved value to each CPU's {}, and delete its "
                                        "file of that name under /var/run/crio/cpu.",
                                        is_governor ? "cpufreq/scaling_governor"
                                                    : "power/pm_qos_resume_latency_us")});
  }
  return findings.all();
}

}  // namespace cpuwarden
