#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/grants.h"

namespace cpuwarden {
namespace {

Findings limits_below(const HugePageGrants::ByResource& grants, const CgroupDetails& details,
                      const std::string& whose) {
  Findings findings;
  for (const auto& [resource, granted] : grants) {
    const HugetlbLimit* limit = find_in(details.hugetlb, resource);
    if (limit != nullptr && limit->bytes < granted) {
      findings.push_back({.object = limit->cgroup,
                          .resource = resource,
                          .expected = format_bytes(granted),
                          .actual = format_bytes(limit->bytes),
                          .message = fmt::format("{} was granted {} of {}, but cgroup {} allows {}",
                                                 whose, format_bytes(granted), resource,
                                                 limit->cgroup, format_bytes(limit->bytes))});
    }
  }
  return findings;
}

}  // namespace

Findings check_hugetlb_limits(const PodState& state, const MemoryState& memory_state) {
  Findings findings;
  std::map<std::string_view, HugePageGrants> by_pod;
  for (const auto& [uid, cgroup] : state.cgroups) {
    if (auto grants = hugepage_grants(state, memory_state.memory_ledger, uid);
        !grants.pod.empty()) {
      by_pod.emplace(uid, std::move(grants));
    }
  }
  if (by_pod.empty()) {
    return findings;
  }
  for (const RunningContainer& container : running_containers(state)) {
    const auto grants = value_in(by_pod[container.pod_uid].containers, container.name);
    for (const Finding& finding :
         limits_below(grants, container.cgroup.details, container.describe(state.names))) {
      findings.push_back(container.as_subject_of(finding, state.names));
    }
  }
  for (const auto& [uid, cgroup] : state.cgroups) {
    const auto grants = cgroup.has_tasks ? value_in(by_pod, uid) : HugePageGrants{};
    for (Finding& finding :
         limits_below(grants.pod, *cgroup.details, "Pod " + state.names.pod(uid).str())) {
      finding.subject = uid + " " + finding.resource;
      finding.container = grants.containers.size() == 1 ? grants.containers.begin()->first : "";
      finding.name_pod(uid, state.names);
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

// Pages that were granted and never touched leave the kernel with more than the ledger, which is
// fine.
Findings check_hugepages_missing(const MemoryState& memory_state) {
  const MemoryLedger& ledger = memory_state.memory_ledger;
  Findings findings;
  for (const auto& [id, node] : ledger.nodes) {
    const CpuSet group = node.cells | CpuSet{id};
    for (const auto& [resource, table] : node.tables) {
      const Bytes promised = ledger.sum(group, resource, &MemoryTable::free);
      Bytes there = 0;
      for (const int member : group) {
        there += value_in(value_in(memory_state.numa_memory, member).hugepages, resource).free;
      }
      if (resource == kMemory || id != *group.begin() || promised <= there) {
        continue;
      }
      findings.push_back(
          {.subject = fmt::format("{} {}", group.str(), resource),
           .numa_node = group.str(),
           .resource = resource,
           .expected = format_bytes(promised),
           .actual = format_bytes(there),
           .message = fmt::format(
               "The memory checkpoint shows {} of {} free on NUMA node {}, and the kernel has {}",
               format_bytes(promised), resource, group.str(), format_bytes(there))});
    }
  }
  return findings;
}

}  // namespace cpuwarden
