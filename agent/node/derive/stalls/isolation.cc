#include "agent/node/derive/stalls/isolation.h"

#include <algorithm>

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
  CpuSet housekeeping;
  CpuSet to_isolate;  // all but the housekeeping CPUs
};

Pinning pinning_of(const CpuState& state, const HostIsolation& host) {
  Pinning pinning{.exclusive = state.ownership.in(Pool::kExclusive),
                  .housekeeping = housekeeping_cpus(state)};
  pinning.to_isolate = state.topology.online - pinning.housekeeping;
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

IsolationSetting steered_irqs(const std::vector<MovableIrq>& irqs, const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.meant_to_have_no_irqs,
                           .advice = "Steer them to the housekeeping CPUs."};
  std::vector<std::string> names;
  std::vector<std::string> numbers;
  for (const MovableIrq& irq : irqs) {
    if (irq.cpus.intersects(pinning.exclusive)) {
      setting.gap |= irq.cpus & pinning.exclusive;
      numbers.push_back(std::to_string(irq.number));
      names.push_back(numbers.back() + " " + irq.name);
    }
  }
  setting.message = "device interrupts are steered here: " + some_of(names);
  setting.command =
      fmt::format("for irq in {}; do echo {} > /proc/irq/$irq/smp_affinity_list; done",
                  join(numbers, " "), pinning.housekeeping.str());
  return setting;
}

IsolationSetting new_irqs(const CpuSet& mask, const Pinning& pinning) {
  return {.gap = mask & pinning.exclusive,
          .urgent = pinning.meant_to_have_no_irqs,
          .message = "a new device's interrupts may be steered here",
          .advice = "Narrow the default mask.",
          .command =
              fmt::format("echo {} > /proc/irq/default_smp_affinity", pinning.housekeeping.mask()),
          .boot_parameter = "irqaffinity=" + pinning.housekeeping.str()};
}

IsolationSetting balanced_irqs(const Irqbalance& irqbalance, const CpuSet& isolated,
                               const Pinning& pinning) {
  return {.gap = irqbalance.is_running ? pinning.exclusive - irqbalance.banned.value_or(isolated)
                                       : CpuSet{},
          .urgent = pinning.meant_to_have_no_irqs,
          .message = "irqbalance may move interrupts here",
          .advice = fmt::format("Set IRQBALANCE_BANNED_CPULIST={} in irqbalance's file in "
                                "/etc/sysconfig or /etc/default.",
                                pinning.to_isolate.str()),
          .command = "systemctl restart irqbalance"};
}

IsolationSetting workqueues(const CpuSet& mask, const Pinning& pinning) {
  return {.gap = mask & pinning.exclusive,
          .urgent = pinning.meant_to_be_isolated,
          .message = "unbound workqueues may run here",
          .advice = "Narrow their mask.",
          .command = fmt::format("echo {} > /sys/devices/virtual/workqueue/cpumask",
                                 pinning.housekeeping.mask()),
          .boot_parameter = "workqueue.unbound_cpus=" + pinning.housekeeping.str()};
}

IsolationSetting packet_steering(const std::map<std::string, CpuSet>& masks,
                                 const Pinning& pinning) {
  IsolationSetting setting{.urgent = pinning.meant_to_be_isolated,
                           .advice = "Narrow each RPS mask."};
  std::vector<std::string> paths;
  for (const auto& [path, cpus] : masks) {
    if (cpus.intersects(pinning.exclusive)) {
      setting.gap |= cpus & pinning.exclusive;
      paths.push_back(shell_word(path));
    }
  }
  setting.message = "RPS may process the host's packets here: " + some_of(paths);
  setting.command = fmt::format("echo {} | tee {}", pinning.housekeeping.mask(), join(paths, " "));
  return setting;
}

// An affinity, as systemd.cpu_affinity= sets, is inherited by containers from Linux 6.2 on, and can
// squeeze every unpinned pod onto the housekeeping CPUs. A cpuset is not inherited.
IsolationSetting services(const CpuSet& allowed, const Pinning& pinning) {
  return {
      .gap = allowed & pinning.exclusive,
      .urgent = pinning.meant_to_be_isolated,
      .message = "systemd's services may run here",
      .advice = "On cgroup v2, confine them to the housekeeping CPUs.",
      .command = "systemctl set-property system.slice AllowedCPUs=" + pinning.housekeeping.str()};
}

IsolationSetting ticks(const CpuSet& tickless, const Pinning& pinning) {
  return {.gap = pinning.exclusive - tickless,
          .urgent = pinning.meant_to_be_isolated,
          .message = "the timer tick interrupts even a lone thread here",
          .advice = "Make them tickless.",
          .boot_parameter = fmt::format("nohz_full={0} rcu_nocbs={0}", pinning.to_isolate.str())};
}

// Profiles that are not for real time keep the limit on, so only a budget makes the gap urgent.
IsolationSetting realtime_limit(bool is_on, const Pinning& pinning) {
  return {.gap = is_on ? pinning.exclusive : CpuSet{},
          .urgent = pinning.with_budget,
          .message = "the kernel pauses a real-time thread that never sleeps",
          .advice = "If the pod polls with SCHED_FIFO, lift the limit.",
          .command = "sysctl kernel.sched_rt_runtime_us=-1"};
}

IsolationSetting partitions(const std::map<std::string, std::string>& invalid,
                            const CpuState& state, const Pinning& pinning) {
  IsolationSetting setting{
      .urgent = pinning.exclusive,
      .advice = "Mend the reason that the kernel gives, and delete the pod.",
      .command = "grep -r invalid --include=cpuset.cpus.partition /sys/fs/cgroup"};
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
  if (invalid.empty()) {
    setting.advice =
        fmt::format("Check that the pod's runtime class allows {}, and delete the pod.",
                    kLoadBalancingAnnotation);
    setting.command = "cat /sys/fs/cgroup/cpuset.cpus.isolated";
  }
  setting.message = "their cpuset partition is not in force: " + some_of(states);
  return setting;
}

// With isolcpus, every CPU that is still to be pinned is in this state, so it is never urgent.
IsolationSetting unbalanced(const CpuSet& isolcpus, const CpuState& state) {
  return {.gap = isolcpus & state.ownership.in(Pool::kShared),
          .message =
              "isolcpus keeps the scheduler from spreading the shared pool's pods to or from here",
          .advice = "Isolate only interrupts at boot, and leave the rest to cpuset partitions.",
          .boot_parameter = "isolcpus=managed_irq," + isolcpus.str()};
}

}  // namespace

std::string IsolationSetting::next_step() const {
  return fmt::format(
      "{}{}{}", advice, boot_parameter.empty() ? "" : " Boot with " + boot_parameter + ".",
      command.empty() ? "" : (boot_parameter.empty() ? " Run: " : " Or run: ") + command);
}

std::vector<IsolationSetting> assess_isolation(const CpuState& state, const IsolationState& host) {
  const HostIsolation& read = host.isolation;
  const Pinning pinning = pinning_of(state, read);
  std::vector<IsolationSetting> settings;
  const auto assess = [&](std::string_view resource, const auto& known, auto rule,
                          const auto&... more) {
    IsolationSetting setting = known.is_known() ? rule(known.value(), more...) : IsolationSetting{};
    if (setting.gap.empty()) {
      setting = {};
    }
    if (!known.is_known()) {
      setting.unknown_because = known.note().empty() ? "it was not read" : known.note();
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
  assess("rt_throttling", read.rt_throttling, realtime_limit, pinning);
  assess("partition", read.invalid_partitions, partitions, state, pinning);
  assess("isolcpus", read.isolcpus, unbalanced, state);
  return settings;
}

}  // namespace cpuwarden
