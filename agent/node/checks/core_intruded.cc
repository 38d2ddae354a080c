#include <algorithm>
#include <tuple>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostIntrudersNamed = 3;

using Intrusions = std::vector<const Intrusion*>;

// The kubelet does not confine a sandbox, and the runtime enters a container's cgroup before its
// cpuset holds; both count with the host. A process's name is the tenant's word, so what tells them
// from a workload is whether the container may run on the CPU.
bool is_other_workload(const Intrusion& intrusion, const PodState& state) {
  const PodCgroup* pod = find_in(state.cgroups, intrusion.account.pod_uid);
  const std::string& id = intrusion.account.container_id;
  const ContainerCgroup* container = pod != nullptr ? find_in(pod->containers, id) : nullptr;
  return intrusion.by == UsedBy::kPod && container != nullptr &&
         !state.names.container(id).empty() &&
         (!container->cpus || container->cpus->contains(intrusion.cpu));
}

bool is_too_much(const Intrusions& intrusions, const Settings& settings) {
  Duration total{};
  Duration longest{};
  for (const Intrusion* intrusion : intrusions) {
    total += intrusion->total;
    longest = std::max(longest, intrusion->longest);
  }
  return longest >= settings.intrusion_stay ||
         to_seconds(total) > settings.intrusion_share * to_seconds(kIntrusionWindow);
}

std::string origin_of(const Intrusion& intrusion, const Names& names) {
  switch (intrusion.by) {
    case UsedBy::kPod:
      return "pod " + names.pod(intrusion.account.pod_uid).str();
    case UsedBy::kKernel:
      return "kernel thread";
    case UsedBy::kHost:
      return intrusion.account.unit.empty() ? "host" : intrusion.account.unit;
    default:
      return "unknown cgroup";
  }
}

std::string name_the_worst(Intrusions intrusions, const Names& names) {
  std::ranges::sort(intrusions, std::greater{}, &Intrusion::total);
  std::vector<std::string> named;
  for (const Intrusion* one : intrusions) {
    if (named.size() == kMostIntrudersNamed) {
      named.push_back(fmt::format("and {} more", intrusions.size() - kMostIntrudersNamed));
      break;
    }
    named.push_back(fmt::format("{} ({}) took {} of CPU {}, at most {} at once", one->process,
                                origin_of(*one, names), format_duration(one->total), one->cpu,
                                format_duration(one->longest)));
  }
  return join(named, "; ");
}

Finding describe(const std::string& uid, const std::string& container, bool by_pods,
                 const Intrusions& intrusions, const Names& names, const NodeTraits& node) {
  const Intrusion& worst = **std::ranges::max_element(intrusions, {}, &Intrusion::total);
  Finding finding{
      .subject = fmt::format("{} {} {}", uid, container, by_pods ? "pods" : "host"),
      .severity = by_pods ? Severity::kWarning : Severity::kInfo,
      .container = container,
      .message = fmt::format("Others ran on the exclusive CPUs of pod {} in the last minute: {}",
                             names.pod(uid).str(), name_the_worst(intrusions, names)),
      .remedy = remedy_for({.name = worst.process, .by = worst.by, .origin = worst.account.unit},
                           worst.cpu, node)};
  for (const Intrusion* intrusion : intrusions) {
    finding.cpus.add(intrusion->cpu);
  }
  finding.name_pod(uid, names);
  return finding;
}

}  // namespace

Findings check_core_intruded(const CpuState& state, const IntrusionState& observed,
                             const IsolationState& host, const StallState& stalls) {
  std::map<int, Intrusions> by_cpu;
  for (const Intrusion& intrusion : observed.intrusions) {
    const std::string owner = value_in(state.ownership.cpus, intrusion.cpu).pod_uid;
    if (!state.claims.lets_in(intrusion.cpu, owner, intrusion.account.pod_uid)) {
      by_cpu[intrusion.cpu].push_back(&intrusion);
    }
  }

  std::map<std::tuple<std::string, std::string, bool>, Intrusions> by_victim;
  for (const auto& [cpu, all] : by_cpu) {
    const CpuHolder owner = value_in(state.ownership.cpus, cpu);
    if (owner.pool != Pool::kExclusive) {
      continue;
    }
    Intrusions pods;
    Intrusions rest;
    for (const Intrusion* one : all) {
      (is_other_workload(*one, state) ? pods : rest).push_back(one);
    }
    const auto blame = [&](bool by_pods, const Intrusions& culprits) {
      Intrusions& list = by_victim[{owner.pod_uid, owner.container, by_pods}];
      list.insert(list.end(), culprits.begin(), culprits.end());
    };
    if (is_too_much(pods, state.settings)) {
      blame(true, pods);
    } else {
      rest = all;
    }
    if (is_too_much(rest, state.settings)) {
      blame(false, rest);
    }
  }

  Findings findings;
  for (const auto& [victim, intrusions] : by_victim) {
    const auto& [uid, container, by_pods] = victim;
    findings.push_back(
        describe(uid, container, by_pods, intrusions, state.names, traits_of(state, host, stalls)));
  }
  return findings;
}

}  // namespace cpuwarden
