#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/per_cpu_findings.h"
#include "agent/node/derive/power.h"
#include "agent/node/derive/wanted_epp.h"

namespace cpuwarden {
namespace {

void compare_with_declared(const PodState& state, const EppState& epp_state,
                           PerCpuFindings& drifts) {
  for (const auto& [cpu, wanted] : epp_state.wanted_epp) {
    const CpuFreq* actual = find_in(epp_state.cpufreq, cpu);
    if (actual == nullptr || actual->epp == wanted.value) {
      continue;
    }
    Finding finding{.expected = wanted.value,
                    .actual = actual->epp,
                    .writer = state.writes.to_epp(cpu),
                    .message = fmt::format("EPP is {}, but {} wants {}", actual->epp,
                                           wanted.declared_by, wanted.value)};
    if (!wanted.pod_uid.empty()) {
      finding.name_pod(wanted.pod_uid, state.names);
      finding.message += " for pod " + state.names.pod(wanted.pod_uid).str();
    }
    drifts.add(cpu, finding);
  }
}

// For each kind of core, the EPP that more than half of its shared CPUs have.
std::map<long, std::string> usual_epp_by_kind(const CpuState& state, const EppState& epp_state) {
  std::map<long, std::map<std::string, int>> votes;
  std::map<long, int> voters;
  for (const int cpu : state.ownership.in(Pool::kShared)-state.ownership.pinned) {
    if (const CpuFreq* actual = find_in(epp_state.cpufreq, cpu)) {
      ++votes[actual->hardware_max_khz][actual->epp];
      ++voters[actual->hardware_max_khz];
    }
  }
  std::map<long, std::string> usual;
  for (const auto& [kind, counts] : votes) {
    for (const auto& [epp, count] : counts) {
      if (2 * count > voters[kind]) {
        usual[kind] = epp;
      }
    }
  }
  return usual;
}

void compare_with_neighbours(const CpuState& state, const EppState& epp_state,
                             PerCpuFindings& drifts) {
  const auto usual = usual_epp_by_kind(state, epp_state);
  for (const int cpu : state.ownership.ownerless() - reserved_by_manager(state.objects)) {
    const CpuFreq* actual = find_in(epp_state.cpufreq, cpu);
    const auto* expected = actual != nullptr ? find_in(usual, actual->hardware_max_khz) : nullptr;
    if (expected != nullptr && *expected != actual->epp) {
      drifts.add(cpu, {.severity = Severity::kInfo,
                       .expected = *expected,
                       .actual = actual->epp,
                       .writer = state.writes.to_epp(cpu),
                       .message = fmt::format("EPP is {} with no owner; most shared CPUs have {}",
                                              actual->epp, *expected)});
    }
  }
}

// A manager's workloads may outlive its profiles, and then nothing says what the shared pool wants.
bool lacks_shared_profile(const PodState& state) {
  const PowerWorkload* shared = shared_workload(state.objects);
  return power_manager_applies(state) &&
         (shared == nullptr || profile_for(state.objects, *shared, shared->profile) == nullptr);
}

}  // namespace

Findings check_epp_drift(const CpuState& state, const EppState& epp_state) {
  PerCpuFindings drifts;
  compare_with_declared(state, epp_state, drifts);
  if (!epp_is_declared(state) || lacks_shared_profile(state)) {
    compare_with_neighbours(state, epp_state, drifts);
  }
  return drifts.all();
}

}  // namespace cpuwarden
