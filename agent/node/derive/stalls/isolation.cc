#include "agent/node/derive/stalls/isolation.h"

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/node/derive/crio.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/stalls/budget.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostNamed = 4;

// The CPUs that the settings are held against.
struct Pinning {
  CpuSet exclusive;
  CpuSet with_budget;
  CpuSet meant_to_be_isolated;  // by a budget, or by the host's other settings
  CpuSet meant_to_have_no_irqs;
};

Pinning pinning_of(const CpuState& state, const HostIsolation& host) {
  Pinning pinning{.exclusive = state.ownership.in(Pool::kExclusive)};
  CpuSet asked_for_no_irqs;
  for (const int cpu : pinning.exclusive) {
    const CpuHolder& holder = state.ownership.cpus.at(cpu);
    const bool has_budget = stall_budget(state, holder.pod_uid).has_value();
    pinning.with_budget |= has_budget ? CpuSet{cpu} : CpuSet{};
    const Pod* pod = find_in(state.objects.pods, holder.pod_uid);
    const std::string asked =
        pod != nullptr ? pod->crio_annotation(kIrqAnnotation, holder.container) : "";
    // CRI-O gives interrupts back while a container is in back-off.
    if ((has_budget || asked == "disable" || asked == "true") &&
        is_running(state, holder.pod_uid, holder.container)) {
      asked_for_no_irqs.add(cpu);
    }
  }
  pinning.meant_to_be_isolated =
      pinning.with_budget | state.topology.isolated | state.topology.partitioned.value_or(CpuSet{});
  pinning.meant_to_have_no_irqs = pinning.meant_to_be_isolated &
                                  (host.crio_steers_irqs ? asked_for_no_irqs : pinning.exclusive);
  return pinning;
}

std::string some_of(std::vector<std::string> names) {
  if (const std::size_t count = names.size(); count > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = fmt::format("and {} more", count - kMostNamed + 1);
  }
  return join(names, ", ");
}

IsolationSetting steered_irqs(const std::vector<DeviceIrq>& irqs, const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.meant_to_have_no_irqs};
  std::vector<std::string> names;
  for (const DeviceIrq& irq : irqs) {
    if (irq.is_gap() && irq.cpus.intersects(pinning.exclusive)) {
      setting.gap |= irq.cpus & pinning.exclusive;
      names.push_back(fmt::format("{} {}{}", irq.number, irq.name,
                                  irq.steering == Steering::kStuck ? " (outside its mask)" : ""));
    }
  }
  setting.message = "device interrupts fire here: " + some_of(names);
  return setting;
}

IsolationSetting new_irqs(const CpuSet& mask, const Pinning& pinning) {
  return {.gap = mask & pinning.exclusive,
          .urgent = pinning.meant_to_have_no_irqs,
          .message = "a new device's interrupts may be steered here"};
}

IsolationSetting balanced_irqs(const Irqbalance& irqbalance, const CpuSet& isolated,
                               const Pinning& pinning) {
  return {.gap = irqbalance.is_running ? pinning.exclusive - irqbalance.banned.value_or(isolated)
                                       : CpuSet{},
          .urgent = pinning.meant_to_have_no_irqs,
          .message = "irqbalance may move interrupts here" +
                     (irqbalance.rejected.empty()
                          ? ""
                          : ", since it can't parse the ban " + excerpt(irqbalance.rejected))};
}

IsolationSetting workqueues(const CpuSet& mask, const Pinning& pinning) {
  return {.gap = mask & pinning.exclusive,
          .urgent = pinning.meant_to_be_isolated,
          .message = "unbound workqueues may run here"};
}

IsolationSetting packet_steering(const std::map<std::string, CpuSet>& masks,
                                 const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.meant_to_be_isolated};
  std::vector<std::string> paths;
  for (const auto& [path, cpus] : masks) {
    if (cpus.intersects(pinning.exclusive)) {
      setting.gap |= cpus & pinning.exclusive;
      paths.push_back(path);
    }
  }
  setting.message = "RPS may process the host's packets here: " + some_of(paths);
  return setting;
}

IsolationSetting services(const CpuSet& allowed, const Pinning& pinning) {
  return {.gap = allowed & pinning.exclusive,
          .urgent = pinning.meant_to_be_isolated,
          .message = "the host's services may run here"};
}

IsolationSetting ticks(const CpuSet& tickless, const Pinning& pinning) {
  return {.gap = pinning.exclusive - tickless,
          .urgent = pinning.meant_to_be_isolated,
          .message = "the timer tick interrupts even a lone thread here"};
}

// Many pods run several threads on a CPU by design, so only a budget makes the gap urgent.
IsolationSetting blocked_ticks(const CpuSet& tickless, const StallState& stalls,
                               const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.with_budget};
  std::set<std::string> reasons;
  for (const auto& [cpu, reason] : stalls.tick_blockers) {
    if (pinning.exclusive.contains(cpu)) {
      setting.gap.add(cpu);
      reasons.insert(reason);
    }
  }
  setting.message = "the tick goes on in spite of nohz_full, because of " + join(reasons, " and ");
  if (tickless.intersects(pinning.exclusive)) {
    setting.unknown_because = stalls.stalls_unrecorded_because;
  }
  return setting;
}

// Profiles that are not for real time keep the limit on, so only a budget makes the gap urgent.
// From Linux 7.3 the runtime is by default the whole period, which limits nothing.
IsolationSetting realtime_limit(const std::string& runtime, const Pinning& pinning) {
  return {.gap = runtime != "-1" && runtime != "1000000" ? pinning.exclusive : CpuSet{},
          .urgent = pinning.with_budget,
          .message = "the kernel pauses a real-time thread that never sleeps"};
}

IsolationSetting partitions(const std::map<std::string, std::string>& invalid,
                            const CpuState& state, const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.exclusive};
  std::vector<std::string> states;
  for (const auto& [uid, text] : invalid) {
    setting.gap |= value_in(state.claims.pods, uid).all() & pinning.exclusive;
    states.push_back(fmt::format("{} in pod {}", text, state.names.pod(uid).str()));
  }
  for (const CrioContainer& container : crio_containers(state)) {
    const CpuSet balanced = (container.exclusive & pinning.exclusive) -
                            state.topology.partitioned.value_or(container.exclusive);
    if (container.disables(kLoadBalancingAnnotation) && !setting.gap.covers(balanced)) {
      setting.gap |= balanced;
      states.push_back(fmt::format("pod {} asked CRI-O for one", container.pod.name.str()));
    }
  }
  setting.message = "their cpuset partition is not in force: " + some_of(states);
  return setting;
}

// With isolcpus, every CPU that is still to be pinned is in this state, so it is never urgent.
IsolationSetting unbalanced(const CpuSet& isolcpus, const CpuState& state) {
  return {.gap = isolcpus & state.ownership.in(Pool::kShared),
          .message =
              "isolcpus keeps the scheduler from spreading the shared pool's pods to or from here"};
}

IsolationSetting idle_states(const std::map<int, DeepIdle>& entered, const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.with_budget};
  DeepIdle deepest;
  for (const auto& [cpu, idle] : entered) {
    if (pinning.with_budget.contains(cpu)) {
      setting.gap.add(cpu);
      deepest = idle.latency > deepest.latency ? idle : deepest;
    }
  }
  setting.message =
      fmt::format("leaving the idle state {} takes {}, which is over the pod's budget",
                  deepest.name, format_duration(deepest.latency));
  return setting;
}

}  // namespace

std::vector<IsolationSetting> assess_isolation(const CpuState& state, const IsolationState& host,
                                               const StallState& stalls) {
  const HostIsolation& read = host.isolation;
  const Pinning pinning = pinning_of(state, read);
  std::vector<IsolationSetting> settings;
  const auto assess = [&](std::string_view resource, const auto& known, auto rule,
                          const auto&... more) {
    IsolationSetting setting = known.is_known() ? rule(known.value(), more...) : IsolationSetting{};
    if (!known.is_known()) {
      setting.unknown_because = known.note().empty() ? "it was not read" : known.note();
    }
    if (const std::string* error = find_in(read.errors, resource)) {
      setting.unknown_because = *error;
      setting.is_unreadable = true;
    }
    setting.resource = resource;
    setting.urgent &= setting.gap;
    settings.push_back(std::move(setting));
  };
  assess("irq_affinity", read.irqs, steered_irqs, pinning);
  assess("default_irq_affinity", read.default_irq_affinity, new_irqs, pinning);
  assess("irqbalance", read.irqbalance, balanced_irqs, state.topology.isolated, pinning);
  assess("workqueue", read.workqueue, workqueues, pinning);
  assess("rps", read.rps, packet_steering, pinning);
  assess("systemd", read.systemd, services, pinning);
  assess("nohz_full", read.nohz_full, ticks, pinning);
  assess("tick", read.nohz_full, blocked_ticks, stalls, pinning);
  assess("rt_throttling", read.rt_runtime, realtime_limit, pinning);
  if (read.rt_runtime_age > 0s) {
    settings.back().age = read.rt_runtime_age;
  }
  assess("partition", read.invalid_partitions, partitions, state, pinning);
  assess("isolcpus", read.isolcpus, unbalanced, state);
  assess("idle_states", read.deep_idle, idle_states, pinning);
  return settings;
}

}  // namespace cpuwarden
