#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/client/diagnosis/aspects.h"
#include "agent/node/derive/placement.h"

namespace cpuwarden {
namespace {

constexpr double kBusySibling = 0.1;

std::string nodes_phrase(const CpuSet& nodes) {
  return fmt::format("NUMA node{} {}", nodes.size() == 1 ? "" : "s", nodes.str());
}

CpuSet nodes_of(const std::vector<const CpuView*>& cpus) {
  CpuSet nodes;
  for (const CpuView* cpu : cpus) {
    nodes.add(cpu->place.numa_node);
  }
  return nodes;
}

bool misplaces(const FindingView& finding, const PodView& pod) {
  if (finding.kind == Kind::kCoreConflict) {
    return finding.about.ledger != kPowerLedger && finding.severity != Severity::kInfo;
  }
  if (finding.kind ==
      Kind::kCpusetDrift) {  // a shared container on the wrong CPUs harms other pods, not itself
    return is_about(finding, pod) && finding.about.resource == "cpus" && !pod.exclusive.empty();
  }
  return finding.kind == Kind::kPinningMissing || finding.kind == Kind::kSharedPoolLow;
}

std::string placement_of(const ContainerView& container) {
  const std::string allowed = container.allowed ? container.allowed->phrase() : "unknown CPUs";
  if (container.exclusive.empty()) {
    return fmt::format("{}: not pinned; may run on {}", container.name, allowed);
  }
  return fmt::format("{}: given {}{}", container.name, container.exclusive.phrase(),
                     container.allowed == container.exclusive ? "" : "; may run on " + allowed);
}

std::string holder_of(const CpuView& cpu) {
  return cpu.has_owner() ? "pod " + cpu.holder.pod.str() : std::string(name_of(cpu.pool));
}

// For a pod with no exclusive CPUs, these are all the CPUs that it may run on.
std::vector<const CpuView*> cpus_in_use(const PodEvidence& evidence) {
  if (!evidence.cpus.empty()) {
    return evidence.cpus;
  }
  CpuSet allowed;
  for (const ContainerView& container : evidence.pod.containers) {
    allowed |= container.allowed.value_or(CpuSet{});
  }
  std::vector<const CpuView*> cpus;
  for (const int id : allowed) {
    if (const CpuView* cpu = find_in(evidence.machine.cpus, id)) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

}  // namespace

Aspect assess_cpus(const PodEvidence& evidence) {
  const PodView& pod = evidence.pod;
  const CpuSet nodes = nodes_of(evidence.cpus);
  const auto pinned_and = [&](auto holds) {
    return std::ranges::any_of(pod.containers, [&](const ContainerView& container) {
      return !container.exclusive.empty() && holds(container);
    });
  };
  const auto finding = std::ranges::find_if(
      evidence.findings, [&](const FindingView& one) { return misplaces(one, pod); });

  Aspect aspect{.rating = Rating::kNote};
  if (finding != evidence.findings.end()) {
    aspect = {.rating = finding->ignored ? Rating::kIgnored : Rating::kHarm,
              .summary = finding->message + ".",
              .remedy = finding->remedy};
  } else if (evidence.cpus.empty()) {
    aspect.summary = "The pod was given no exclusive CPUs.";
    aspect.remedy = remedy("pin-the-pod");
  } else if (pinned_and([](const ContainerView& one) { return !one.allowed; })) {
    aspect = unmeasured("its cgroups have no cpuset to read");
  } else if (pinned_and([](const ContainerView& one) { return one.allowed != one.exclusive; })) {
    aspect.summary = "A container's cpuset is not the one that it was given.";
    aspect.remedy = remedy("await-drift");
  } else if (std::ranges::any_of(evidence.findings, [&](const FindingView& one) {
               return one.kind == Kind::kCpusetDrift && is_about(one, pod) && !one.ignored;
             })) {
    aspect.summary =
        fmt::format("The pod has {} to itself, but its cpuset has the wrong memory nodes.",
                    pod.exclusive.phrase());
  } else {
    aspect.summary = fmt::format("The pod has {} to itself, on {}.", pod.exclusive.phrase(),
                                 nodes_phrase(nodes));
    aspect.rating = nodes.size() > 1 ? Rating::kNote : Rating::kOk;
    aspect.remedy = remedy("align-numa");
  }
  for (const ContainerView& container : pod.containers) {
    aspect.details.push_back(placement_of(container));
  }
  return aspect;
}

Aspect assess_siblings(const PodEvidence& evidence) {
  std::map<int, CpuSet> own_by_core;
  for (const CpuView* cpu : evidence.cpus) {
    own_by_core[cpu->place.core].add(cpu->cpu);
  }
  Aspect aspect{.rating = Rating::kOk, .summary = "The pod shares no core with others."};
  const CpuView* busiest = nullptr;
  bool knows_every_load = true;
  for (const auto& [id, cpu] : evidence.machine.cpus) {
    const CpuSet* own = find_in(own_by_core, cpu.place.core);
    if (own == nullptr || own->contains(id)) {
      continue;
    }
    const auto busy = cpu.busy();
    knows_every_load = knows_every_load && busy;
    busiest = busiest == nullptr || busy > busiest->busy() ? &cpu : busiest;
    aspect.details.push_back(fmt::format("{} shares a core with CPU {} ({}), {}", own->phrase(), id,
                                         holder_of(cpu),
                                         busy ? percent(*busy) + " busy" : "load unknown"));
  }
  if (busiest == nullptr) {
    return aspect;
  }
  aspect.remedy = remedy("ask-for-whole-cores");
  if (const double busy = busiest->busy().value_or(0); busy >= kBusySibling) {
    aspect.rating = Rating::kHarm;
    aspect.summary = fmt::format("The pod shares a core with CPU {} ({}), which is {} busy.",
                                 busiest->cpu, holder_of(*busiest), percent(busy));
  } else if (knows_every_load) {
    aspect.rating = Rating::kNote;
    aspect.summary = "The pod shares a core with others, who hardly use it now.";
  } else {
    aspect.rating = Rating::kUnknown;
    aspect.summary = "The pod shares a core with others, whose load was not measured.";
  }
  return aspect;
}

namespace {

Aspect assess_anonymous_memory(const PodEvidence& evidence) {
  Aspect aspect{.rating = Rating::kOk,
                .summary = "What is pinned has its anonymous memory nearby."};
  Bytes most_away = 0;
  bool has_gap = false;
  for (const ContainerView& container : evidence.pod.containers) {
    if (container.home_nodes.empty()) {
      continue;
    }
    has_gap = has_gap || container.anonymous.empty();
    const Placement memory(container.anonymous, container.home_nodes);
    const std::string amounts = fmt::format("{} of {} MiB off {}", memory.away_mib(),
                                            memory.total_mib(), nodes_phrase(container.home_nodes));
    aspect.details.push_back(fmt::format("{}: {}", container.name, amounts));
    if (memory.is_remote() && memory.away > most_away) {
      most_away = memory.away;
      aspect.rating = Rating::kHarm;
      aspect.summary =
          fmt::format("The memory of container {} is remote: {}.", container.name, amounts);
      aspect.remedy = evidence.remedy_of(Kind::kMemoryMisplaced, remedy("align-numa"));
    }
  }
  if (aspect.details.empty()) {
    return unmeasured("the pod is tied to no NUMA node");
  }
  return has_gap && aspect.rating == Rating::kOk ? unmeasured("it has no memory.numa_stat to read")
                                                 : aspect;
}

}  // namespace

Aspect assess_memory(const PodEvidence& evidence) {
  if (evidence.machine.memory_nodes == 1) {
    return {.rating = Rating::kOk, .summary = "The machine has one NUMA node."};
  }
  Aspect aspect = assess_anonymous_memory(evidence);
  for (const ContainerView& container : evidence.pod.containers) {
    if (container.far_from_devices && container.run > 0s) {
      aspect.details.push_back(fmt::format(
          "{}: ran {} of its time off its devices' {}", container.name,
          percent(to_seconds(*container.far_from_devices) / to_seconds(container.run.value_or(1s))),
          nodes_phrase(container.device_nodes)));
    }
  }
  return aspect;
}

// Under intel_pstate and amd-pstate-epp, `powersave` is the usual governor and EPP decides.
Aspect assess_epp(const PodEvidence& evidence) {
  std::map<std::string, CpuSet> by_setting;
  CpuSet wrong;
  CpuSet thrifty;
  CpuSet unread;
  for (const CpuView* cpu : cpus_in_use(evidence)) {
    if (cpu->epp.empty()) {
      unread.add(cpu->cpu);
      continue;
    }
    by_setting[fmt::format("{}{}, governor {}{}", cpu->epp,
                           cpu->has_wrong_epp() ? " (wanted: " + cpu->wanted_epp + ")" : "",
                           cpu->governor.empty() ? "unknown" : cpu->governor,
                           cpu->epp_age >= 1min
                               ? fmt::format(", as read {} ago",
                                             counted(cpu->epp_age.value_or(0s) / 1min, "minute"))
                               : "")]
        .add(cpu->cpu);
    if (cpu->epp != "performance" && cpu->epp != "0") {
      (cpu->has_wrong_epp() && cpu->wanted_epp == "performance" ? wrong : thrifty).add(cpu->cpu);
    }
  }
  Aspect aspect{.rating = Rating::kOk, .summary = "Its CPUs are set for performance."};
  if (!wrong.empty()) {
    aspect = {.rating = Rating::kHarm,
              .summary = fmt::format("EPP saves power on {}, where performance is wanted.",
                                     wrong.phrase()),
              .remedy = evidence.remedy_of(Kind::kEppDrift, remedy("want-performance"))};
  } else if (!unread.empty() || by_setting.empty()) {
    aspect = unmeasured(unread.empty() ? "its CPUs are not known"
                                       : "there is no EPP on " + unread.phrase());
  } else if (!thrifty.empty()) {
    aspect = {.rating = Rating::kNote,
              .summary = fmt::format("EPP lets {} slow down between bursts.", thrifty.phrase()),
              .remedy = remedy("want-performance")};
  }
  for (const auto& [setting, cpus] : by_setting) {
    aspect.details.push_back(fmt::format("{}: {}", cpus.phrase(), setting));
  }
  return aspect;
}

}  // namespace cpuwarden
