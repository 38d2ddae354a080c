#include <algorithm>

#include "agent/node/checks/checks.h"
#include "agent/node/checks/rival_owners.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/power.h"

namespace cpuwarden {
namespace {

// The number of pairs grows with the square of the pods, so no more are named past this many
// findings.
constexpr std::size_t kMostConflicts = 256;

// Whether a container has lost the CPUs of its first owner.
bool is_overridden(const std::string& uid, const CpuState& state) {
  const PodCgroup* pod = find_in(state.cgroups, uid);
  return pod != nullptr && std::ranges::any_of(pod->containers, [&](const auto& entry) {
           const ContainerCgroup& container = entry.second;
           const CpuSet* pinned = state.claims.entry(uid, state.names.container(entry.first));
           return container.has_tasks && pinned != nullptr &&
                  container.cpus.value_or(*pinned) != *pinned;
         });
}

// One fault pages once: where the rival's write is in force, cpuset_drift reports the harm.
Finding describe_rivalry(const std::string& uid, const PodClaims& rival, const CpuState& state) {
  const PodClaims& own = state.claims.pods.at(uid);
  const bool is_harmless = own.all() == rival.all();
  Finding finding{
      .subject = fmt::format("{} {}", uid, rival.ledger),
      .severity = is_harmless || is_overridden(uid, state) ? Severity::kInfo : Severity::kCritical,
      .cpus = own.all() | rival.all(),
      .message =
          fmt::format("Pod {} has two owners: {} gave it {}{}", state.names.pod(uid).str(),
                      wording_of(own.ledger).keeper, own.all().phrase(), mention_rival(rival))};
  finding.name_pod(uid, state.names);
  return finding;
}

std::string name_other_holder(const std::string& uid, const PodClaims& theirs,
                              const PodClaims& ours, const Names& names) {
  const std::string holder = theirs.has_no_pod ? uid : "pod " + names.pod(uid).str();
  return theirs.ledger == ours.ledger
             ? holder
             : fmt::format("{}, by {} and by {}", holder, wording_of(ours.ledger).keeper,
                           wording_of(theirs.ledger).keeper);
}

}  // namespace

Findings check_core_conflict(const CpuState& state) {
  const CpuClaims& claims = state.claims;
  const CpuSet disputed = state.ownership.in(Pool::kConflict);
  Findings findings;
  for (auto pod = claims.pods.begin(); pod != claims.pods.end(); ++pod) {
    const std::string& uid = pod->first;
    const CpuSet held = pod->second.all() & disputed;
    const auto report = [&](const CpuSet& theirs, std::string_view rival, std::string_view name) {
      if (!held.intersects(theirs)) {
        return;
      }
      Finding& finding =
          findings.emplace_back(Finding{.subject = fmt::format("{} {}", uid, rival),
                                        .severity = Severity::kCritical,
                                        .cpus = held & theirs,
                                        .per_cpu = true,
                                        .message = fmt::format("assigned both to pod {} and to {}",
                                                               state.names.pod(uid).str(), name)});
      finding.name_pod(uid, state.names);
    };
    report(claims.shared, "shared", "the shared pool");
    for (auto other = std::next(pod);
         other != claims.pods.end() && !held.empty() && findings.size() < kMostConflicts; ++other) {
      report(other->second.all(), other->first,
             name_other_holder(other->first, other->second, pod->second, state.names));
    }
  }
  for (const auto& [uid, rival] : claims.rivals) {
    if (!is_gone(liveness_of(state, uid))) {
      findings.push_back(describe_rivalry(uid, rival, state));
    }
  }
  return findings;
}

Findings check_power_core_conflict(const CpuState& state) {
  const CpuSet reserved =
      state.ownership.reserved.value_or({}) | reserved_by_manager(state.objects);
  Findings findings;
  for (const PowerWorkload& workload : state.objects.workloads) {
    if (workload.cpus.intersects(reserved)) {
      findings.push_back(
          {.subject = subject_of(workload),
           .cpus = workload.cpus & reserved,
           .per_cpu = true,
           .object = workload.ref.str(),
           .message = fmt::format("reserved, yet listed in {}", workload.ref.str())});
    }
  }
  return findings;
}

}  // namespace cpuwarden
