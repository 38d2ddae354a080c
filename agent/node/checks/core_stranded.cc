#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"

namespace cpuwarden {

Findings check_core_stranded(const CpuState& state) {
  std::map<std::string, Finding> by_pod;
  for (const auto& [cpu, holder] : state.ownership.cpus) {
    if (holder.pool == Pool::kStranded) {
      Finding& finding = by_pod[holder.pod_uid];
      finding.cpus.add(cpu);
      finding.container = holder.container;
    }
  }
  Findings findings;
  for (auto& [uid, finding] : by_pod) {
    const Pod& pod = state.objects.pods.at(uid);
    const bool counted = value_in(pod.scheduled_requests(), "cpu") - pod.steady_request("cpu") >=
                         Quantity::from_units(finding.cpus.size());
    finding.subject = uid;
    finding.severity = counted ? Severity::kInfo : Severity::kWarning;
    finding.per_cpu = true;
    finding.message = fmt::format(
        "held by finished init container {} of pod {}, so the kubelet gives them to no other "
        "container{}",
        finding.container, pod.name.str(), counted ? "" : "; the scheduler thinks them free");
    finding.name_pod(uid, state.names);
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace cpuwarden
