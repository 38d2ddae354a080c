#include "agent/node/derive/stalls/remedy.h"

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

const std::string kIsolationCommand = "cpuwarden isolation";

Remedy stop_the_tick() {
  return {
      "Make the CPU tickless with the boot parameters nohz_full= and rcu_nocbs=, and give it only "
      "one busy thread.",
      kIsolationCommand};
}

Remedy steer_the_device() {
  return {"A softirq runs where its interrupt or RPS sent it. Steer both away from this CPU.",
          kIsolationCommand};
}

Remedy move_kernel_thread(const Culprit& culprit, const CpuSet& housekeeping) {
  if (culprit.name.starts_with("kworker/u")) {
    return {"Keep unbound workqueues on the housekeeping CPUs.",
            fmt::format("echo {} > /sys/devices/virtual/workqueue/cpumask", housekeeping.mask())};
  }
  if (culprit.name.starts_with("ksoftirqd/") || culprit.name.starts_with("irq/")) {
    return steer_the_device();
  }
  return {std::string(advice_for_intruder(UsedBy::kKernel, culprit.name)), kIsolationCommand};
}

Remedy move_task(const Culprit& culprit, int cpu, const PodName& pod, const CpuSet& housekeeping) {
  if (culprit.name == "unknown" && culprit.by == UsedBy::kUnknown) {
    return {};
  }
  const std::string advice(advice_for_intruder(culprit.by, culprit.name));
  if (culprit.by != UsedBy::kPod && is_container_runtime(culprit.name)) {
    return {advice, kIsolationCommand};
  }
  switch (culprit.by) {
    case UsedBy::kOwner:
      return {
          "A process that is exec'd into a pinned container shares its CPUs. Replace exec probes, "
          "and debug from an ephemeral container.",
          fmt::format("kubectl debug -it -n {} {} --image=busybox", shell_word(pod.ns),
                      shell_word(pod.name))};
    case UsedBy::kIdle:
      return {
          "The CPU was in an idle state when the pod woke. Poll, or keep it out of deep idle "
          "states.",
          fmt::format("echo n/a > /sys/devices/system/cpu/cpu{}/power/pm_qos_resume_latency_us",
                      cpu)};
    case UsedBy::kKernel:
      return move_kernel_thread(culprit, housekeeping);
    case UsedBy::kPod:
      return {advice, "cpuwarden check"};
    default:
      break;
  }
  if (culprit.origin.ends_with(".service") || culprit.origin.ends_with(".scope")) {
    return {"The kubelet confines only containers. Keep this unit on the housekeeping CPUs.",
            fmt::format("systemctl set-property -- {} AllowedCPUs={}", shell_word(culprit.origin),
                        housekeeping.str())};
  }
  // Any tenant's process may have the same name, so no command selects by name.
  return {fmt::format("It runs in no systemd unit. Find it among the threads that last ran on CPU "
                      "{}, and move it by its PID with `taskset -apc {} PID`.",
                      cpu, housekeeping.str()),
          fmt::format("ps -eLo psr,pid,comm,cgroup | awk '$1 == {}'", cpu)};
}

Remedy stop_the_sender() {
  return {
      "Another CPU interrupts this one. Stop what the sender does, or make this CPU "
      "tickless, which spares it some IPIs.",
      kIsolationCommand};
}

// NUMA balancing also runs in the process's own threads, so their name does not rule it out.
Remedy stop_shootdowns(const Culprit& culprit) {
  return {
      fmt::format("A process's threads get a TLB shootdown whenever its mappings change. Stop {} "
                  "from unmapping memory, and turn off NUMA balancing.",
                  culprit.sender.empty() ? "the sender" : "the thread " + culprit.sender),
      "sysctl kernel.numa_balancing=0"};
}

Remedy remedy_for_memory(const Culprit& culprit) {
  if (culprit.name == kPageFaults) {
    return {
        "The pod touches memory that is not mapped yet. Have it touch and lock its memory at its "
        "start, as mlockall() does, and reuse that memory."};
  }
  if (culprit.name == "compaction") {
    return {
        "The pod waits for transparent huge pages to be made. Give it hugepages of its own, or let "
        "the kernel make them in the background.",
        "echo defer > /sys/kernel/mm/transparent_hugepage/defrag"};
  }
  return {
      "The pod has to free memory before it gets any. Raise its memory limit, or if it is below "
      "that, free memory on its NUMA node."};
}

// On Arm the timer and IPIs are numbered interrupts too, and can't be steered.
Remedy remedy_for_interrupt(const Culprit& culprit, const CpuSet& housekeeping) {
  if (culprit.name == "arch_timer") {
    return stop_the_tick();
  }
  if (culprit.name == "IPI") {
    return stop_the_sender();
  }
  return {
      "Steer the interrupt away, and ban this CPU in irqbalance. One that its driver manages "
      "moves only with isolcpus=managed_irq.",
      culprit.irq ? fmt::format("echo {} > /proc/irq/{}/smp_affinity_list", housekeeping.str(),
                                *culprit.irq)
                  : kIsolationCommand};
}

}  // namespace

Remedy remedy_for(const Culprit& culprit, int cpu, const PodName& pod, const CpuSet& housekeeping) {
  switch (culprit.cause) {
    case Cause::kTask:
      return move_task(culprit, cpu, pod, housekeeping);
    case Cause::kIrq:
      return remedy_for_interrupt(culprit, housekeeping);
    case Cause::kSoftirq:
      return culprit.name.ends_with("TIMER") || culprit.name == "SCHED" || culprit.name == "RCU"
                 ? stop_the_tick()
                 : steer_the_device();
    case Cause::kIpi:
      return culprit.name.contains("tlb") ? stop_shootdowns(culprit) : stop_the_sender();
    case Cause::kOwnMemory:
      return remedy_for_memory(culprit);
    case Cause::kNmi:
      return {"Stop profilers on this CPU, and turn off the NMI watchdog.",
              "sysctl kernel.nmi_watchdog=0"};
    case Cause::kThrottle:
      return culprit.name == kRealtimeThrottling
                 ? Remedy{"The kernel pauses a real-time thread that never sleeps.",
                          "sysctl kernel.sched_rt_runtime_us=-1"}
                 : Remedy{
                       "From Kubernetes 1.33 a restarted pod has no quota on exclusive CPUs. "
                       "Before that, set cpuCFSQuota: false.",
                       "cpuwarden explain " + shell_word(pod.str())};
    case Cause::kTimer:
      break;
  }
  return stop_the_tick();
}

Remedy remedy_for(WaitCause cause) {
  switch (cause) {
    case WaitCause::kOwnLimit:
      return {"Raise its CPU limit, or remove the limit and keep the request."};
    case WaitCause::kParentLimit:
      return {"Look for a CPU quota on the cgroups above the pod, or for real-time throttling."};
    case WaitCause::kSelf:
      return {"The pod has more busy threads than CPUs. Give it fewer threads, or more CPUs."};
    case WaitCause::kPod:
      return {
          "A request sets a pod's share of a busy CPU, not how soon it gets one. Raise this pod's "
          "CPU request, give the largest culprit a CPU limit, or move one of the two."};
    case WaitCause::kHost:
      return {
          "Work outside the pods takes its CPUs. Give that work a CPUQuota= or a lower CPUWeight=, "
          "or reserve CPU for it with the kubelet's systemReserved."};
    case WaitCause::kKernel:
      return {"Kernel threads take its CPUs. Find them with `top`, and stop what gives them work."};
    default:
      return {};
  }
}

}  // namespace cpuwarden
