// Every remedy, written once. docs/remedies.md is generated from this table.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace cpuwarden {

// {name} stands for an argument. A command is left out if one of its arguments is not known, unless
// that is written {name?}.
struct RemedyForm {
  std::string_view name;
  std::string_view used_for;  // kinds of finding, and commands
  std::string_view summary;
  std::string_view command;
  std::string_view undo;
  std::string_view boot_parameter;
  std::optional<bool> persists;
  bool needs_login = false;
};

// clang-format off
inline constexpr auto kRemedyForms = std::to_array<RemedyForm>({
    // Pods.
    {.name = "delete-pod",
     .used_for = "core_conflict cpu_quota_drift cpu_weight_drift cpuset_drift device_conflict "
                 "device_misplaced hugepages_drift "
                 "memory_misplaced pinned_throttled pinning_missing",
     .summary = "Delete the pod, and its controller makes a new one.",
     .command = "kubectl -n {namespace} delete pod {pod}"},
    {.name = "replace-pod",
     .used_for = "core_conflict cpu_quota_drift cpu_weight_drift cpuset_drift device_conflict "
                 "device_misplaced hugepages_drift "
                 "memory_misplaced pinned_throttled pinning_missing",
     .summary = "No controller is known to own the pod, so make it again from its own spec. That "
                "restarts it.",
     .command = "kubectl -n {namespace} get pod {pod} -o yaml | kubectl replace --force -f -"},
    {.name = "restart-static-pod",
     .used_for = "core_conflict cpu_quota_drift cpu_weight_drift cpuset_drift device_conflict "
                 "device_misplaced hugepages_drift "
                 "memory_misplaced pinned_throttled pinning_missing",
     .summary = "It is a static pod, so deleting its mirror does nothing. Move its manifest out "
                "of the kubelet's staticPodPath until the pod has gone, and then back."},
    {.name = "repair",
     .used_for = "cpu_quota_drift cpu_weight_drift cpuset_drift ip_leaked",
     .summary = "Have cpuwarden repair it once, which restarts nothing. The undo takes back all "
                "of cpuwarden's writes on this node.",
     .command = "{cpuwarden} fix {id}{fix_flags?}",
     .undo = "{cpuwarden} revert --repairs{revert_flags?}"},
    {.name = "reset-affinity",
     .used_for = "affinity_drift",
     .summary = "Give its threads the whole cpuset back. So that new containers do not inherit "
                "the mask, replace systemd's CPUAffinity= with AllowedCPUs=, or upgrade runc to "
                "1.2.7 or 1.3.1.",
     .command = "xargs -rn1 taskset -apc {online} < {cgroup}/cgroup.procs",
     .undo = "xargs -rn1 taskset -apc {before} < {cgroup}/cgroup.procs"},
    {.name = "spread-threads",
     .used_for = "affinity_drift",
     .summary = "The scheduler moves no thread among these CPUs. Have the program pin each busy "
                "thread to a CPU of its own, or leave load balancing on for them."},
    {.name = "widen-slice",
     .used_for = "cpuset_drift",
     .summary = "Restarting a container does not help. Widen the slice.",
     .command = "systemctl set-property -- {unit} {property}={expected}",
     .undo = "systemctl set-property -- {unit} {property}={actual}",
     .persists = true},
    {.name = "widen-cgroup",
     .used_for = "cpuset_drift",
     .summary = "Restarting a container does not help. Widen this cgroup's cpuset. A cpuset "
                "partition elsewhere takes CPUs too, and on cgroup v1 a CPU that has been offline "
                "stays out."},
    {.name = "make-room",
     .used_for = "cpuset_drift shared_pool_low",
     .summary = "Every CPU is reserved or pinned, so unpinned containers have nowhere to run. "
                "Move a pinned pod off this node, and keep room by giving a shared pod a CPU "
                "request."},
    {.name = "choose-one-owner",
     .used_for = "core_conflict cpuset_drift",
     .summary = "Each writes the cpuset, and keeps other pods off only its own CPUs. Let one of "
                "them pin on this node, usually by setting the kubelet's CPU policy to none, and "
                "then delete the pod."},
    {.name = "unpin-init-container",
     .used_for = "core_stranded",
     .summary = "The kubelet keeps them for the pod's life. Give the init container a fractional "
                "CPU request, so that it is not pinned, or the same request as the app container."},
    {.name = "lift-pinned-quota",
     .used_for = "pinned_throttled pod_stalled",
     .summary = "From Kubernetes 1.33 a restarted pod has no quota on exclusive CPUs. Before "
                "that, set cpuCFSQuota: false, or use cpu-quota.crio.io under CRI-O."},
    {.name = "align-devices",
     .used_for = "device_misplaced",
     .summary = "The kubelet keeps a container beside its devices only if it has exclusive CPUs, "
                "the topology policy is restricted or single-numa-node, and the device plugin "
                "reports NUMA nodes."},
    {.name = "stop-sandbox",
     .used_for = "cgroup_orphaned",
     .summary = "It uses CPUs and memory that the scheduler thinks free. See why the kubelet has "
                "not stopped it, and stop its sandbox.",
     .command = "crictl pods -q --label io.kubernetes.pod.uid={uid} | xargs -r crictl stopp"},
    {.name = "free-volumes",
     .used_for = "cgroup_orphaned",
     .summary = "The kubelet removes it once the pod's volumes are gone. Look in its log for a "
                "volume that it can't unmount."},
    {.name = "mend-stall-budget",
     .used_for = "annotation_ignored",
     .summary = "No stall is held against it. Write one like 500us."},
    {.name = "mend-wait-budget",
     .used_for = "annotation_ignored",
     .summary = "No wait is held against it. Write one like 5%."},
    {.name = "mend-epp-annotation",
     .used_for = "annotation_ignored",
     .summary = "Write one of {values}."},
    {.name = "allow-epp-annotation",
     .used_for = "annotation_ignored",
     .summary = "Add the namespace there if its pods may choose their EPP, or drop the "
                "annotation."},
    {.name = "leave-to-koordinator",
     .used_for = "annotation_ignored",
     .summary = "Only koord-scheduler should write it. If it did, upgrade cpuwarden."},

    // The kubelet.
    {.name = "start-kubelet",
     .used_for = "kubelet_down",
     .summary = "Log in to the node, since kubectl exec and kubectl logs need the kubelet. See in "
                "the journal why it stopped, and start it.",
     .command = "systemctl start {unit}",
     .undo = "systemctl stop {unit}",
     .needs_login = true},
    {.name = "mend-checkpoint-first",
     .used_for = "kubelet_down",
     .summary = "The kubelet would not start. Mend the checkpoint_invalid finding first."},
    {.name = "start-kubelet-first",
     .used_for = "kubelet_down",
     .summary = "Start the kubelet first: see kubelet_down. This may then clear by itself."},
    {.name = "restart-kubelet",
     .used_for = "core_leaked hugepages_drift memory_leaked",
     .summary = "Restart the kubelet, which would accept its checkpoints. Do not edit them.",
     .command = "systemctl restart {unit}",
     .needs_login = true},
    {.name = "hold-the-restart",
     .used_for = "core_leaked hugepages_drift memory_leaked",
     .summary = "Do not restart the kubelet yet: it may not start again, and `preflight` says "
                "why. A leak may also end when any pod starts on this node."},
    {.name = "await-next-pod",
     .used_for = "core_leaked memory_leaked",
     .summary = "None needed: the kubelet frees it when it admits the next pod."},
    {.name = "correct-kubelet-config",
     .used_for = "checkpoint_invalid",
     .summary = "Correct the kubelet's config before it restarts. If the checkpoint then differs, "
                "drain the node, stop the kubelet, delete {file} from its folder and start it "
                "again."},
    {.name = "correct-settings",
     .used_for = "checkpoint_invalid",
     .summary = "Correct the kubelet's config before it restarts."},
    {.name = "drain-first",
     .used_for = "preflight",
     .summary = "Drain the node before the kubelet restarts, or these pods fail and are not "
                "started again here."},
    {.name = "drain-for-reset",
     .used_for = "checkpoint_invalid core_unaccounted",
     .summary = "Do not restart the kubelet as it is. Undo the change to the machine or the "
                "config; or drain the node, stop the kubelet, delete {file} from its folder and "
                "start it again.",
     .command = "kubectl drain {node} --ignore-daemonsets",
     .undo = "kubectl uncordon {node}"},
    {.name = "reset-checkpoint",
     .used_for = "checkpoint_invalid core_unaccounted",
     .summary = "The kubelet refuses {file} as it is. Undo the change to the machine or the "
                "config, or set the file aside. Any pinned pod that still runs here is then "
                "placed afresh.",
     .command = "systemctl stop {unit} && mv {folder}/{file} {folder}/{file}.old && systemctl "
                "start {unit}",
     .undo = "systemctl stop {unit} && mv {folder}/{file}.old {folder}/{file} && systemctl start "
             "{unit}",
     .persists = true,
     .needs_login = true},

    // Other owners of CPUs.
    {.name = "unprepare-claim",
     .used_for = "core_leaked",
     .summary = "The claim was never unprepared. Check that the kubelet and the dra.cpu driver "
                "run. If no ResourceClaim has the UID in its file under /var/run/cdi, delete the "
                "file and restart the driver."},
    {.name = "restart-dra-driver",
     .used_for = "core_conflict",
     .summary = "The pod does not have them to itself. Restart the dra.cpu driver on this node, "
                "and delete the pod, so that its claim is prepared afresh."},
    {.name = "connect-dra-driver",
     .used_for = "cpuset_drift",
     .summary = "The driver sets cpusets through NRI. Check that NRI is on in the container "
                "runtime and that the dra.cpu driver is connected, and then delete the pod."},
    {.name = "restart-nri-policy",
     .used_for = "core_conflict core_leaked cpuset_drift",
     .summary = "Restart the NRI policy's plugin on this node, which then asks the runtime afresh "
                "and sets every cpuset again. If the plugin was uninstalled, delete its cache."},
    {.name = "drop-preserve-rule",
     .used_for = "cpuset_drift",
     .summary = "The policy was told to leave its cpuset alone. Drop that `preserve` rule or "
                "annotation, unless the container must run everywhere."},
    {.name = "reschedule-with-koordinator",
     .used_for = "core_conflict core_leaked",
     .summary = "A pod's CPUs go with its annotation. Delete the pod, so that it is scheduled "
                "afresh. If that recurs, restart koord-scheduler."},
    {.name = "check-koordlet",
     .used_for = "cpuset_drift",
     .summary = "Check that koordlet runs on this node with its CPUSetAllocator hook, and that "
                "the kubelet's CPU policy is none. koordlet then sets the cpuset again."},

    // Power.
    {.name = "set-epp",
     .used_for = "epp_drift",
     .summary = "Write the wanted value. To have the agent keep it so, run with --correct epp.",
     .command = "for cpu in {cpus}; do echo {expected} > "
                "/sys/devices/system/cpu/cpu$cpu/cpufreq/energy_performance_preference; done",
     .undo = "for cpu in {cpus}; do echo {actual} > "
             "/sys/devices/system/cpu/cpu$cpu/cpufreq/energy_performance_preference; done",
     .persists = false},
    {.name = "free-epp-from-governor",
     .used_for = "epp_drift",
     .summary = "The performance governor fixes EPP. Switch these CPUs to powersave first, under "
                "which this driver goes by EPP.",
     .command = "for cpu in {cpus}; do echo powersave > "
                "/sys/devices/system/cpu/cpu$cpu/cpufreq/scaling_governor; done",
     .undo = "for cpu in {cpus}; do echo performance > "
             "/sys/devices/system/cpu/cpu$cpu/cpufreq/scaling_governor; done",
     .persists = false},
    {.name = "stop-dynamic-epp",
     .used_for = "epp_drift",
     .summary = "amd-pstate's dynamic EPP is on, so the driver picks EPP and refuses every write. "
                "Turn that off first.",
     .command = "echo disabled > /sys/devices/system/cpu/amd_pstate/dynamic_epp",
     .undo = "echo enabled > /sys/devices/system/cpu/amd_pstate/dynamic_epp",
     .persists = false},
    {.name = "mend-correction",
     .used_for = "epp_drift",
     .summary = "The correction failed: {cause}."},
    {.name = "choose-one-epp-owner",
     .used_for = "epp_contested epp_drift",
     .summary = "Let one tool own EPP. Look for TuneD (tuned-adm active), power-profiles-daemon "
                "or a power manager, and make it agree or stop it."},
    {.name = "declare-epp",
     .used_for = "epp_drift",
     .summary = "A pod may have left it behind. Declare what you want with --epp.exclusive and "
                "--epp.shared."},
    {.name = "create-shared-profile",
     .used_for = "epp_drift",
     .summary = "A pod may have left it behind. The power manager has no shared profile that says "
                "what is wanted; create one."},
    {.name = "restart-power-agent",
     .used_for = "core_leaked epp_drift tuning_drift",
     .summary = "Repair any core_leaked finding on these CPUs first. Else restart the power "
                "manager's node agent, which then writes every CPU. Do not edit a status, which "
                "is the manager's output."},
    {.name = "edit-power-workload",
     .used_for = "core_leaked",
     .summary = "Remove them from its cpuIds, or run with --correct power-workloads. The manager "
                "then gives them back to the shared pool."},
    {.name = "spare-live-pod",
     .used_for = "core_leaked",
     .summary = "A live pod that does not ask for this profile holds {cpus}, which --correct "
                "power-workloads leaves alone. Remove an id from cpuIds only if its pod can do "
                "without the profile."},
    {.name = "match-reserved-cpus",
     .used_for = "core_conflict",
     .summary = "The manager can't move a reserved CPU into this pool, and skips the ids after "
                "it. Make its reservedCPUs match the kubelet's, and remove them from the list."},
    {.name = "restore-crio-setting",
     .used_for = "tuning_drift",
     .summary = "Write the saved value back, and delete the file in which CRI-O saved it.",
     .command = "for cpu in {cpus}; do echo {expected} > /sys/devices/system/cpu/cpu$cpu/{file} "
                "&& rm /var/run/crio/cpu/cpu$cpu/{file}; done",
     .undo = "for cpu in {cpus}; do echo {actual} > /sys/devices/system/cpu/cpu$cpu/{file}; done"},
    {.name = "unban-interrupts",
     .used_for = "tuning_drift",
     .summary = "CRI-O forgot the container when it restarted. Interrupts crowd onto the other "
                "CPUs until the node reboots, or until you add these CPUs to "
                "/proc/irq/default_smp_affinity and take them out of IRQBALANCE_BANNED_CPUS."},
    {.name = "stop-other-writer",
     .used_for = "correction_contested",
     .summary = "Make the other writer agree, or stop it. If it is systemd, see the unit's own "
                "value with `systemctl show`."},

    // Memory, addresses and labels.
    {.name = "find-hugepages",
     .used_for = "hugepages_drift",
     .summary = "The next pod may be admitted and then fail to get its pages. Look for a resized "
                "pool, a host process or Burstable pod that uses them, or files left on "
                "hugetlbfs."},
    {.name = "delete-address",
     .used_for = "ip_leaked",
     .summary = "host-local never frees it by itself. Check with `crictl pods` that the sandbox "
                "is gone, and delete {file}. Or let the agent do so, with --correct addresses."},
    {.name = "delete-cached-results",
     .used_for = "cni_cache_stale",
     .summary = "Each is a network teardown that failed or never ran; see the runtime's log. They "
                "cost only inodes. Delete those whose id `crictl pods -q` does not list."},
    {.name = "remove-label",
     .used_for = "label_stale",
     .summary = "A VM may be scheduled here and fail. Remove the label, and restart virt-handler "
                "on this node, which puts the true ones back.",
     .command = "kubectl label node {node} {label}-",
     .undo = "kubectl label node {node} {label}={value}"},

    // Host work on pinned CPUs.
    {.name = "confine-unit",
     .used_for = "core_intruded pod_stalled",
     .summary = "The kubelet confines only containers, and not host services. Keep this unit on "
                "the housekeeping CPUs.",
     .command = "systemctl set-property -- {unit} AllowedCPUs={housekeeping}",
     .undo = "systemctl set-property -- {unit} AllowedCPUs={online}",
     .persists = true},
    {.name = "pin-unit",
     .used_for = "core_intruded pod_stalled",
     .summary = "The kubelet confines only containers, and cgroup v1 has no AllowedCPUs= for host "
                "services. Move this unit's processes to the housekeeping CPUs, which holds "
                "until it restarts.",
     .command = "cat /sys/fs/cgroup/systemd/*/{unit}/cgroup.procs | xargs -rn1 taskset -apc "
                "{housekeeping}",
     .undo = "cat /sys/fs/cgroup/systemd/*/{unit}/cgroup.procs | xargs -rn1 taskset -apc {online}"},
    {.name = "confine-host",
     .used_for = "isolation_gap",
     .summary = "Keep the host's slices on the housekeeping CPUs.",
     .command = "systemctl set-property -- {unit} AllowedCPUs={housekeeping}",
     .undo = "systemctl set-property -- {unit} AllowedCPUs={before}",
     .persists = true},
    {.name = "confine-cgroup",
     .used_for = "isolation_gap",
     .summary = "systemd does not manage {cgroups}. Have whatever does set its cpuset to the "
                "housekeeping CPUs."},
    {.name = "move-to-cgroup-v2",
     .used_for = "core_intruded isolation_gap pod_stalled",
     .summary = "cgroup v1 has no AllowedCPUs= for host services, and from Linux 6.2 containers "
                "would inherit an affinity. Move the node to cgroup v2."},
    {.name = "spare-housekeeping",
     .used_for = "core_intruded isolation_gap pod_stalled",
     .summary = "A host process runs in real time, and would starve the kubelet on the only "
                "housekeeping CPU. Stop it, give it a normal priority, or reserve a second CPU."},
    {.name = "find-process",
     .used_for = "core_intruded pod_stalled",
     .summary = "It is none of the host services that systemd runs. Find it among the threads "
                "that last ran on CPU {cpu} with `ps -eLo psr,pid,comm,cgroup`, and move it by "
                "its PID with `taskset -apc`."},
    {.name = "confine-runtime",
     .used_for = "core_intruded pod_stalled",
     .summary = "The container runtime runs here briefly when it starts a container, an exec or "
                "an exec probe. If that recurs, replace exec probes, or confine the runtime with "
                "CRI-O's infra_ctr_cpuset or, on cgroup v2, the AllowedCPUs= of its unit."},
    {.name = "replace-exec-probes",
     .used_for = "pod_stalled",
     .summary = "A process that is exec'd into a pinned container shares its CPUs. Replace exec "
                "probes, and debug from an ephemeral container."},
    {.name = "repair-the-intruder",
     .used_for = "core_intruded pod_stalled",
     .summary = "Look for a cpuset_drift finding on the intruding pod, and repair that. Without "
                "one, it was the pod's sandbox or its runtime, which CRI-O confines with "
                "infra_ctr_cpuset."},
    {.name = "keep-kernel-work-off",
     .used_for = "core_intruded pod_stalled",
     .summary = "This kernel thread can't leave its CPU. Stop what gives it work; nohz_full "
                "spares the CPU some of that."},
    {.name = "narrow-workqueues",
     .used_for = "core_intruded isolation_gap pod_stalled",
     .summary = "Keep unbound workqueues on the housekeeping CPUs.",
     .command = "echo {mask} > /sys/devices/virtual/workqueue/cpumask",
     .undo = "echo {before} > /sys/devices/virtual/workqueue/cpumask",
     .boot_parameter = "workqueue.unbound_cpus={boot_cpus}",
     .persists = false},
    {.name = "tune-with-tuned",
     .used_for = "core_intruded irq_on_exclusive isolation_gap pod_stalled",
     .summary = "TuneD runs here, and would undo a write. Name the pinned CPUs as isolated_cores "
                "in its profile, and apply the profile again."},
    {.name = "see-isolation",
     .used_for = "isolation_gap",
     .summary = "`kubectl cpuwarden isolation {node}` says what to do about each, if a pod needs "
                "it."},

    // Interrupts.
    {.name = "steer-irqs",
     .used_for = "irq_on_exclusive isolation_gap pod_stalled",
     .summary = "Steer the interrupts to the housekeeping CPUs.",
     .command = "for irq in {irqs}; do echo {housekeeping} > /proc/irq/$irq/smp_affinity_list; "
                "done",
     .undo = "for irq in {irqs}; do echo {before} > /proc/irq/$irq/smp_affinity_list; done",
     .boot_parameter = "irqaffinity={housekeeping}",
     .persists = false},
    {.name = "narrow-default-irq-mask",
     .used_for = "isolation_gap",
     .summary = "Narrow the mask that a new device's interrupts get.",
     .command = "echo {mask} > /proc/irq/default_smp_affinity",
     .undo = "echo {before} > /proc/irq/default_smp_affinity",
     .boot_parameter = "irqaffinity={housekeeping}",
     .persists = false},
    {.name = "ban-in-irqbalance",
     .used_for = "irq_on_exclusive isolation_gap pod_stalled",
     .summary = "Have irqbalance keep interrupts on the housekeeping CPUs.",
     .command = "printf '\\n%s\\n' {setting} >> {file} && systemctl restart irqbalance",
     .undo = "sed -i /^{setting}$/d {file} && systemctl restart irqbalance",
     .persists = true},
    {.name = "ask-crio-for-no-irqs",
     .used_for = "isolation_gap pod_stalled",
     .summary = "CRI-O steers interrupts here. Give the pod the annotation "
                "irq-load-balancing.crio.io: disable, and the performance runtime class."},
    {.name = "free-irq-vectors",
     .used_for = "irq_on_exclusive isolation_gap pod_stalled",
     .summary = "The housekeeping CPUs have run out of interrupt vectors, so a new mask changes "
                "nothing. Give the device fewer queues, as `ethtool -L` does, or reserve more "
                "CPUs."},
    {.name = "isolate-managed-irqs",
     .used_for = "irq_on_exclusive pod_stalled",
     .summary = "The kernel manages this interrupt, and refuses a new mask. It can prefer the "
                "housekeeping CPUs that the mask has.",
     .boot_parameter = "isolcpus=managed_irq,{isolated}"},
    {.name = "avoid-the-queue",
     .used_for = "irq_on_exclusive pod_stalled",
     .summary = "This interrupt can't be moved. It fires for the I/O that these CPUs submit, so "
                "do that I/O from other CPUs."},
    {.name = "leave-own-device",
     .used_for = "pod_stalled",
     .summary = "The device belongs to a pod, which steers its interrupts itself. Poll the "
                "device, or steer them from inside that pod."},
    {.name = "find-the-device",
     .used_for = "irq_on_exclusive pod_stalled",
     .summary = "No interrupt that can be moved is steered here now. If this goes on, look for an "
                "interrupt or an RPS mask of a device inside a pod."},
    {.name = "narrow-rps",
     .used_for = "isolation_gap pod_stalled",
     .summary = "Keep the processing of the host's packets on the housekeeping CPUs.",
     .command = "echo {mask} > {file}",
     .undo = "echo {before} > {file}",
     .persists = false},
    {.name = "stop-the-sender",
     .used_for = "pod_stalled",
     .summary = "Another CPU interrupts this one. Stop what the sender does, or make this CPU "
                "tickless, which spares it some IPIs."},
    {.name = "stop-unmapping",
     .used_for = "pod_stalled",
     .summary = "A process's threads get a TLB shootdown whenever its mappings change. Stop "
                "{sender} from unmapping memory."},
    {.name = "stop-numa-balancing",
     .used_for = "pod_stalled",
     .summary = "A process's threads get a TLB shootdown whenever its mappings change, and NUMA "
                "balancing changes them too. Turn that off, and stop {sender} from unmapping "
                "memory.",
     .command = "sysctl kernel.numa_balancing=0",
     .undo = "sysctl kernel.numa_balancing={before}",
     .persists = false},
    {.name = "stop-profilers",
     .used_for = "pod_stalled",
     .summary = "Stop profilers on this CPU."},
    {.name = "stop-nmi-watchdog",
     .used_for = "pod_stalled",
     .summary = "Stop profilers on this CPU, and turn off the NMI watchdog.",
     .command = "sysctl kernel.nmi_watchdog=0",
     .undo = "sysctl kernel.nmi_watchdog=1",
     .persists = false},

    // The tick, the scheduler and idle states.
    {.name = "go-tickless",
     .used_for = "isolation_gap pod_stalled",
     .summary = "Make the CPUs tickless, and give each only one busy thread.",
     .boot_parameter = "nohz_full={isolated} rcu_nocbs={isolated}"},
    {.name = "change-kernel",
     .used_for = "isolation_gap pod_stalled",
     .summary = "This kernel can't stop its tick, and drops nohz_full= from its command line. Use "
                "one that is built with CONFIG_NO_HZ_FULL."},
    {.name = "unblock-the-tick",
     .used_for = "isolation_gap pod_stalled",
     .summary = "A tickless CPU stops its tick only with one runnable thread that has no CFS "
                "quota, no perf event and no POSIX CPU timer, and with a stable clock. Mend what "
                "`isolation` names."},
    {.name = "lift-rt-limit",
     .used_for = "isolation_gap pod_stalled",
     .summary = "If the pod polls with SCHED_FIFO, lift the kernel's limit on real-time threads. "
                "Kernel threads on its CPUs may then starve.",
     .command = "sysctl kernel.sched_rt_runtime_us=-1",
     .undo = "sysctl kernel.sched_rt_runtime_us={before}",
     .persists = false},
    {.name = "stop-fair-server",
     .used_for = "pod_stalled",
     .summary = "The fair server gives starved normal threads 50 ms of each second, whatever "
                "sched_rt_runtime_us says. Keep normal threads off this CPU, or turn the server "
                "off there and let them starve.",
     .command = "echo 0 > /sys/kernel/debug/sched/fair_server/cpu{cpu}/runtime",
     .undo = "echo 50000000 > /sys/kernel/debug/sched/fair_server/cpu{cpu}/runtime",
     .persists = false},
    {.name = "mend-partition",
     .used_for = "isolation_gap",
     .summary = "Mend the reason that the kernel gives, and delete the pod."},
    {.name = "allow-partition",
     .used_for = "isolation_gap",
     .summary = "Check that the pod's runtime class allows cpu-load-balancing.crio.io, and delete "
                "the pod."},
    {.name = "isolate-only-irqs",
     .used_for = "isolation_gap",
     .summary = "Isolate only interrupts at boot, and leave the rest to cpuset partitions.",
     .boot_parameter = "isolcpus=managed_irq,{isolated}"},
    {.name = "limit-idle-states",
     .used_for = "isolation_gap pod_stalled",
     .summary = "Poll, or keep the CPUs out of idle states that take longer to leave than the "
                "pod's budget. That costs power.",
     .command = "for cpu in {cpus}; do echo {microseconds} > "
                "/sys/devices/system/cpu/cpu$cpu/power/pm_qos_resume_latency_us; done",
     .undo = "for cpu in {cpus}; do echo {before} > "
             "/sys/devices/system/cpu/cpu$cpu/power/pm_qos_resume_latency_us; done",
     .persists = false},
    {.name = "pin-virtual-cpus",
     .used_for = "pod_stalled",
     .summary = "Pin this machine's virtual CPUs to cores of their own on its host."},

    // A pod's own memory and limits, and its neighbours.
    {.name = "lock-memory",
     .used_for = "explain",
     .summary = "The pod touches memory that is not mapped yet. Have it touch and lock its memory "
                "at its start, as mlockall() does, and reuse that memory."},
    {.name = "free-memory",
     .used_for = "pod_stalled",
     .summary = "The pod has to free memory before it gets any. Raise its memory limit, or if it "
                "is below that, free memory on its NUMA node."},
    {.name = "defer-compaction",
     .used_for = "pod_stalled",
     .summary = "The pod waits for transparent huge pages to be made. Give it hugepages of its "
                "own, or let the kernel make them in the background.",
     .command = "echo defer > /sys/kernel/mm/transparent_hugepage/defrag",
     .undo = "echo {before} > /sys/kernel/mm/transparent_hugepage/defrag",
     .persists = false},
    {.name = "give-hugepages",
     .used_for = "pod_stalled",
     .summary = "The pod waits for memory to be compacted. Give it hugepages of its own."},
    {.name = "raise-limit",
     .used_for = "explain",
     .summary = "Raise its CPU limit to what `sizing` says that it needs, or remove the limit and "
                "keep the request."},
    {.name = "set-resources",
     .used_for = "explain sizing",
     .summary = "Set the CPU {change} for container {container}. That replaces the workload's pods.",
     .command = "kubectl -n {namespace} set resources {workload} -c {container} {flags}",
     .undo = "kubectl -n {namespace} set resources {workload} -c {container} {before}"},
    {.name = "edit-resources",
     .used_for = "explain sizing",
     .summary = "In whatever makes the pod, set the CPU {change} for container {container}."},
    {.name = "find-parent-limit",
     .used_for = "explain",
     .summary = "Look for a CPU quota on the cgroups above the pod, or for real-time throttling."},
    {.name = "fewer-threads",
     .used_for = "explain",
     .summary = "The pod has more busy threads than CPUs. Give it fewer threads, or more CPUs."},
    {.name = "raise-request",
     .used_for = "pod_contended",
     .summary = "A request sets a pod's share of a busy CPU, not how soon it gets one. Raise this "
                "pod's CPU request, give the largest culprit a CPU limit, or move one of the "
                "two."},
    {.name = "limit-host-work",
     .used_for = "pod_contended",
     .summary = "Work outside the pods takes its CPUs. Give that work a CPUQuota= or a lower "
                "CPUWeight=, or reserve CPU for it with the kubelet's systemReserved."},
    {.name = "find-kernel-work",
     .used_for = "pod_contended",
     .summary = "Kernel threads take its CPUs. Find them with `top`, and stop what gives them "
                "work."},
    {.name = "pin-the-pod",
     .used_for = "explain",
     .summary = "For CPUs of its own, a container must be in a Guaranteed pod and ask for whole "
                "CPUs, on a node with the static CPU policy."},
    {.name = "await-drift",
     .used_for = "explain",
     .summary = "Unless something else pins the pod, cpuset_drift opens when this has lasted."},
    {.name = "align-numa",
     .used_for = "explain",
     .summary = "The single-numa-node topology policy keeps a pod on one NUMA node, and with the "
                "Static memory policy its memory too."},
    {.name = "ask-for-whole-cores",
     .used_for = "explain",
     .summary = "Ask for whole cores, and enforce that with the kubelet's full-pcpus-only policy "
                "option."},
    {.name = "want-performance",
     .used_for = "explain",
     .summary = "For the steadiest clock, run the agent with --epp.exclusive performance and "
                "--correct epp, and look for another power tool."},

    // Quotas and the cluster.
    {.name = "recount-quota",
     .used_for = "quota_leaked quota_undercounted",
     .summary = "Check that {keeper} runs and can list pods; restarting it recounts."},
    {.name = "readmit-job",
     .used_for = "quota_undercounted",
     .summary = "Pods may be let in past the quota. Suspend and resume the Workload's job."},
    {.name = "restart-kueue",
     .used_for = "quota_held_idle",
     .summary = "Kueue should have finished it when the other was admitted, and other Workloads "
                "may wait for it. Restart kueue-controller-manager, and if it stays, suspend and "
                "resume the job."},
    {.name = "delete-evicted-workload",
     .used_for = "quota_held_idle",
     .summary = "Its eviction never finished, and other Workloads may wait for it. Delete the "
                "Workload; Kueue makes a new one if its job is still there."},
    {.name = "find-workloads-pods",
     .used_for = "quota_held_idle",
     .summary = "Other Workloads may wait for it. See its job's events for why it has no pods. If "
                "the job is gone, delete the Workload and its finalizer."},
    {.name = "find-podgroups-pods",
     .used_for = "quota_held_idle",
     .summary = "Other jobs of the queue may wait for it. See the PodGroup's events for why no "
                "pod is created or bound, and delete it or its job."},
    {.name = "refresh-runtime",
     .used_for = "quota_runtime_stale",
     .summary = "Before 1.7, Koordinator refreshes a runtime only when it schedules a pod of that "
                "quota. Upgrade it, or submit any pod to the quota."},
    {.name = "evict-pods",
     .used_for = "quota_overused",
     .summary = "Evict, in this order: {pods}. Koordinator does so itself only with "
                "monitorAllQuotas, and by the runtime that it has stored."},
    {.name = "see-child-quotas",
     .used_for = "quota_overused",
     .summary = "It has no preemptible pod of its own; see the findings on the quotas below it."},
    {.name = "mend-quota-tree",
     .used_for = "quota_tree_broken",
     .summary = "Give each quota a name of its own, and a quota.scheduling.koordinator.sh/parent "
                "label that leads to the root."},
    {.name = "cap-autoscaler",
     .used_for = "hpa_runaway",
     .summary = "Lower maxReplicas until the rollout ends; a paused rollout keeps its surge. Object "
                "and External metrics with an AverageValue target do this; a Value target or "
                "maxSurge: 0 does not.",
     .command = "kubectl -n {namespace} patch hpa/{autoscaler} -p {patch}",
     .undo = "kubectl -n {namespace} patch hpa/{autoscaler} -p {before}"},
    {.name = "reconcile-pool",
     .used_for = "ip_leaked",
     .summary = "Check that Whereabouts' reconciler runs, which frees it. Else make sure that the "
                "pod's node no longer uses the address, and remove its entry from the IPPool and "
                "its OverlappingRangeIPReservation."},
});
// clang-format on

}  // namespace cpuwarden
