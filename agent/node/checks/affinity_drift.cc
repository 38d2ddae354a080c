#include <algorithm>

#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"

namespace cpuwarden {
namespace {

// A program that has set a mask of its own has another one than its parent.
std::optional<Finding> find_inherited_mask(const RunningContainer& container, const CpuSet& cpuset,
                                           const ContainerThreads& threads, const Names& names) {
  const CpuSet& mask = threads.mask;
  if (mask.empty() || mask != (threads.parents_mask & cpuset) || 2 * mask.size() >= cpuset.size()) {
    return std::nullopt;
  }
  return Finding{.cpus = cpuset - mask,
                 .object = container.cgroup.path,
                 .resource = "inherited_mask",
                 .expected = cpuset.str(),
                 .actual = mask.str(),
                 .message = fmt::format(
                     "{} has {}, but its threads inherited a mask of {} from the container runtime",
                     container.describe(names), cpuset.phrase(), mask.phrase()),
                 .steady = mask.str()};
}

std::optional<Finding> find_piled_threads(const RunningContainer& container, const CpuSet& cpuset,
                                          const ContainerThreads& threads, const CpuSet& unbalanced,
                                          const Names& names) {
  const CpuSet idle = cpuset - threads.busy_cpus;
  const auto pile = std::ranges::find_if(threads.movable_busy, [&](const auto& entry) {
    return entry.second > 1 && unbalanced.contains(entry.first);
  });
  if (pile == threads.movable_busy.end() || idle.empty()) {
    return std::nullopt;
  }
  return Finding{
      .cpus = {pile->first},
      .resource = "piled_threads",
      .actual = std::to_string(pile->second),
      .message = fmt::format("{} has {} busy threads on CPU {}, which has no load "
                             "balancing, and none on {}",
                             container.describe(names), pile->second, pile->first, idle.phrase())};
}

}  // namespace

Findings check_affinity_drift(const CpuState& state, const AffinityState& observed,
                              const IsolationState& host) {
  const CpuSet unbalanced =
      host.isolation.isolcpus.value_or({}) | state.topology.partitioned.value_or(CpuSet{});
  Findings findings;
  for (const RunningContainer& container : running_containers(state)) {
    const ContainerThreads* threads = find_in(observed.threads, container.id);
    if (threads == nullptr || container.pod.kata) {
      continue;
    }
    const CpuSet cpuset = container.cgroup.cpus.value_or(CpuSet{}) & state.topology.online;
    auto finding = find_inherited_mask(container, cpuset, *threads, state.names);
    if (!finding) {
      finding = find_piled_threads(container, cpuset, *threads, unbalanced, state.names);
    }
    if (finding) {
      findings.push_back(container.as_subject_of(std::move(*finding), state.names));
    }
  }
  return findings;
}

}  // namespace cpuwarden
