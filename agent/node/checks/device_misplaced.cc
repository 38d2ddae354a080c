#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

// The scheduler spreads a thread about evenly over two nodes, which is nobody's fault.
constexpr double kMostOfItsTime = 0.6;
constexpr Duration kEnoughToJudge = 5s;

// Empty unless the container is far from the device.
std::string where_it_runs(const DeviceGrant& grant, const CpuSet* pinned, const CpuSet& all_near,
                          const CpuState& state, const NumaUseState& use) {
  if (pinned != nullptr) {
    CpuSet nodes;
    for (const int cpu : *pinned& state.topology.online) {
      nodes.add(state.topology.cpus.at(cpu).numa_node);
    }
    return nodes.empty() || nodes.intersects(grant.nodes)
               ? ""
               : fmt::format("is pinned to {} on NUMA node {}", pinned->phrase(), nodes.str());
  }
  Duration all{};
  Duration far{};
  for (const auto& [node, time] :
       value_in(use.numa_use, std::pair(state.names.pod(grant.pod_uid), grant.container))) {
    all += time;
    far += all_near.contains(node) ? 0s : time;
  }
  return all < kEnoughToJudge || far <= kMostOfItsTime * all
             ? ""
             : fmt::format("has lately run {} of its time on other NUMA nodes",
                           percent(to_seconds(far) / to_seconds(all)));
}

}  // namespace

Findings check_device_misplaced(const CpuState& state, const KubeletState& kubelet,
                                const DeviceState& devices, const NumaUseState& use) {
  std::map<std::pair<std::string_view, std::string_view>, CpuSet> near;
  for (const DeviceGrant& grant : devices.device_grants) {
    near[{grant.pod_uid, grant.container}] |= grant.nodes;
  }
  CpuSet nodes_with_cpus;
  for (const auto& [cpu, place] : state.topology.cpus) {
    nodes_with_cpus.add(place.numa_node);
  }
  const Known<std::string>& policy = kubelet.kubelet_config.topology_policy;
  std::map<std::string, Finding> by_subject;
  for (const DeviceGrant& grant : devices.device_grants) {
    if (!grant.nodes.intersects(nodes_with_cpus) ||
        !is_running(state, grant.pod_uid, grant.container)) {
      continue;
    }
    const CpuSet* pinned = state.claims.entry(grant.pod_uid, grant.container);
    const std::string where =
        where_it_runs(grant, pinned, near[{grant.pod_uid, grant.container}], state, use);
    if (where.empty()) {
      continue;
    }
    // No policy says anything of shared CPUs, or of another ledger's.
    const bool was_promised = pinned != nullptr && grant.is_aligned &&
                              kubelet.cpu_ledger.pods.contains(grant.pod_uid) &&
                              (policy.is("restricted") || policy.is("single-numa-node"));
    Finding finding{
        .subject = fmt::format("{} {} {}", grant.pod_uid, grant.container, grant.device.resource),
        .severity = was_promised ? Severity::kWarning : Severity::kInfo,
        .cpus = pinned != nullptr ? *pinned : CpuSet{},
        .container = grant.container,
        .object = grant.device.id,
        .resource = grant.device.resource,
        .expected = grant.nodes.str(),
        .message =
            fmt::format("Container {} of pod {} {}, and its device {} of {} is on NUMA node {}",
                        grant.container, state.names.pod(grant.pod_uid).str(), where,
                        grant.device.id, grant.device.resource, grant.nodes.str())};
    finding.name_pod(grant.pod_uid, state.names);
    by_subject.try_emplace(finding.subject, finding);
  }
  Findings findings;
  for (auto& [subject, finding] : by_subject) {
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace cpuwarden
