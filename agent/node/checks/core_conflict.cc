#include "agent/node/checks/checks.h"
#include "agent/node/derive/power.h"

namespace cpuwarden {

// The number of pairs grows with the square of the pods, so no more are named past this many
// findings.
constexpr std::size_t kMostConflicts = 256;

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
      Finding& finding = findings.emplace_back(Finding{
          .subject = fmt::format("{} {}", uid, rival),
          .severity = Severity::kCritical,
          .cpus = held & theirs,
          .per_cpu = true,
          .message =
              fmt::format("assigned both to pod {} and to {}", state.names.pod(uid).str(), name),
          .advice = "The pod does not have them to itself. Delete it, so that it is admitted "
                    "afresh. If the conflict stays, drain the node, stop the kubelet, delete "
                    "cpu_manager_state and start it again."});
      finding.name_pod(uid, state.names);
    };
    report(claims.shared, "shared", "the shared pool");
    for (auto other = std::next(pod);
         other != claims.pods.end() && !held.empty() && findings.size() < kMostConflicts; ++other) {
      report(other->second.all(), other->first, "pod " + state.names.pod(other->first).str());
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
           .message = fmt::format("reserved, yet listed in {}", workload.ref.str()),
           .advice =
               "The manager can't move a reserved CPU into this pool, and skips the ids after it. "
               "Make its reservedCPUs match the kubelet's, and remove them from the list."});
    }
  }
  return findings;
}

}  // namespace cpuwarden
