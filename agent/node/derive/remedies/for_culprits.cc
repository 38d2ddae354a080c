#include <algorithm>
#include <array>

#include "agent/findings/make_remedy.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

constexpr int kFirstThatInheritsAffinity = 6002;

// A softirq runs where its interrupt or RPS sent it.
Remedy steer_the_device(const Culprit& culprit, int cpu, const NodeTraits& node) {
  const bool has_rps = std::ranges::any_of(
      node.rps.value_or({}), [&](const auto& mask) { return mask.second.contains(cpu); });
  return has_rps && (culprit.name == "NET_RX" || culprit.name.starts_with("ksoftirqd/"))
             ? remedy_for_setting("rps", {cpu}, node)
             : remedy_for_interrupts({cpu}, std::nullopt, node);
}

Remedy move_kernel_thread(const Culprit& culprit, int cpu, const NodeTraits& node) {
  if (culprit.name.starts_with("kworker/u")) {
    return remedy_for_setting("workqueue", {cpu}, node);
  }
  return culprit.name.starts_with("ksoftirqd/") || culprit.name.starts_with("irq/")
             ? steer_the_device(culprit, cpu, node)
             : remedy("keep-kernel-work-off");
}

bool starts_containers(std::string_view unit) {
  return std::ranges::any_of(
      std::to_array({"containerd", "crio", "docker", "cri-docker", "k3s", "rke2", "k0s"}),
      [&](const char* name) { return unit.starts_with(name); });
}

// Any tenant's process may have the same name, so no command selects by name.
Remedy move_host_task(const Culprit& culprit, int cpu, const NodeTraits& node) {
  const std::string& unit = culprit.origin;
  if ((culprit.is_realtime || node.realtime_units.contains(unit)) &&
      node.housekeeping.size() == 1) {
    return remedy("spare-housekeeping");
  }
  if (!unit.ends_with(".service") && !unit.ends_with(".scope")) {
    return remedy("find-process", {{"cpu", CpuSet{cpu}}});
  }
  const RemedyArguments arguments = {
      {"unit", unit}, {"housekeeping", node.housekeeping}, {"online", node.online}};
  if (!node.has_cgroup_v1) {
    return remedy("confine-unit", arguments);
  }
  const bool may_pass_it_on =
      starts_containers(unit) && (node.kernel == 0 || node.kernel >= kFirstThatInheritsAffinity);
  return may_pass_it_on ? remedy("move-to-cgroup-v2") : remedy("pin-unit", arguments);
}

// A tenant chooses its processes' names, so only a name on the host is believed.
Remedy move_task(const Culprit& culprit, int cpu, const NodeTraits& node) {
  if (culprit.name == "unknown" && culprit.by == UsedBy::kUnknown) {
    return {};
  }
  if (culprit.by != UsedBy::kPod && is_container_runtime(culprit.name)) {
    return remedy("confine-runtime");
  }
  switch (culprit.by) {
    case UsedBy::kOwner:
      return remedy("replace-exec-probes");
    case UsedBy::kIdle:
      return remedy_for_setting("idle_states", {cpu}, node);
    case UsedBy::kKernel:
      return move_kernel_thread(culprit, cpu, node);
    case UsedBy::kPod:
      return remedy("repair-the-intruder");
    default:
      return move_host_task(culprit, cpu, node);
  }
}

bool is_switched_on(const std::string& value) { return !value.empty() && value != "0"; }

// NUMA balancing also runs in the process's own threads, so their name does not rule it out.
Remedy stop_shootdowns(const Culprit& culprit, const NodeTraits& node) {
  const RemedyArguments arguments = {
      {"sender", culprit.sender.empty() ? "the sender" : "the thread " + culprit.sender},
      {"before", node.numa_balancing}};
  return is_switched_on(node.numa_balancing) ? remedy("stop-numa-balancing", arguments)
                                             : remedy("stop-unmapping", arguments);
}

Remedy spare_memory_work(const Culprit& culprit, const NodeTraits& node) {
  if (culprit.name != "compaction") {
    return culprit.name == kPageFaults ? remedy("lock-memory") : remedy("free-memory");
  }
  const std::string& defrag = node.huge_page_defrag;
  return defrag == "always" || defrag.ends_with("madvise")
             ? remedy("defer-compaction", {{"before", defrag}})
             : remedy("give-hugepages");
}

Remedy lift_throttling(const Culprit& culprit, int cpu, const NodeTraits& node) {
  if (culprit.name != kRealtimeThrottling) {
    return remedy("lift-pinned-quota");
  }
  // From Linux 6.12 the fair server runs also where the old limit is built in and lifted.
  return node.has_fair_server || node.rt_runtime.is("-1")
             ? remedy("stop-fair-server", {{"cpu", CpuSet{cpu}}})
             : remedy_for_setting("rt_throttling", {cpu}, node);
}

}  // namespace

Remedy remedy_for(const Culprit& culprit, int cpu, const NodeTraits& node) {
  const std::string& name = culprit.name;
  switch (culprit.cause) {
    case Cause::kTask:
      return move_task(culprit, cpu, node);
    case Cause::kIrq:  // on Arm the timer and IPIs are numbered interrupts too
      if (name == "arch_timer") {
        break;
      }
      return name == "IPI" ? remedy("stop-the-sender")
                           : remedy_for_interrupts({cpu}, culprit.irq, node);
    case Cause::kSoftirq:
      if (name.ends_with("TIMER") || name == "SCHED" || name == "RCU") {
        break;
      }
      return steer_the_device(culprit, cpu, node);
    case Cause::kIpi:
      return name.contains("tlb") ? stop_shootdowns(culprit, node) : remedy("stop-the-sender");
    case Cause::kOwnMemory:
      return spare_memory_work(culprit, node);
    case Cause::kNmi:
      return is_switched_on(node.nmi_watchdog) ? remedy("stop-nmi-watchdog")
                                               : remedy("stop-profilers");
    case Cause::kThrottle:
      return lift_throttling(culprit, cpu, node);
    case Cause::kTimer:
      break;
  }
  return remedy_for_setting("nohz_full", {cpu}, node);
}

Remedy remedy_for(WaitCause cause) {
  switch (cause) {
    case WaitCause::kOwnLimit:
      return remedy("raise-limit");
    case WaitCause::kParentLimit:
      return remedy("find-parent-limit");
    case WaitCause::kSelf:
      return remedy("fewer-threads");
    case WaitCause::kPod:
      return remedy("raise-request");
    case WaitCause::kHost:
      return remedy("limit-host-work");
    case WaitCause::kKernel:
      return remedy("find-kernel-work");
    default:
      return {};
  }
}

}  // namespace cpuwarden
