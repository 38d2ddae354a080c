// Each check is a pure function from the parts of a Snapshot that it reads to what is wrong in them
// now. The FindingTracker decides whether that has lasted long enough to report.
#pragma once

#include <vector>

#include "agent/findings/finding_collector.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

Findings check_core_leaked(const CpuState& state, const KubeletState& kubelet);
Findings check_power_core_leaked(const CpuState& state);
Findings check_core_stranded(const CpuState& state);
Findings check_core_unaccounted(const CpuState& state);
Findings check_core_conflict(const CpuState& state);
Findings check_power_core_conflict(const CpuState& state);
Findings check_shared_pool_low(const CpuState& state);
Findings check_cpuset_drift(const CpuState& state, const KubeletState& kubelet);
Findings check_pinning_missing(const CpuState& state, const KubeletState& kubelet);
Findings check_core_intruded(const CpuState& state, const IntrusionState& observed,
                             const IsolationState& host, const StallState& stalls);
Findings check_pod_contended(const PodState& state, const WaitState& observed);
Findings check_pod_stalled(const CpuState& state, const StallState& observed,
                           const IsolationState& host);
Findings check_isolation_gap(const CpuState& state, const IsolationState& host,
                             const StallState& stalls);
Findings check_epp_drift(const CpuState& state, const EppState& epp_state);
Findings check_epp_contested(const PodState& state, const EppState& epp_state);
Findings check_correction_contested(const PodState& state, const ContestState& contested);
Findings check_power_tuning_drift(const CpuState& state, const TuningState& tunings);
Findings check_crio_tuning_drift(const CpuState& state, const TuningState& tunings,
                                 const IsolationState& host);
void check_cgroup_orphaned(const CpuState& state, FindingCollector& findings);
Findings check_mems_drift(const CpuState& state, const MemoryState& memory_state);
Findings check_irq_on_exclusive(const CpuState& state, const CounterState& counters,
                                const IsolationState& host);
Findings check_cpu_quota_drift(const CpuState& state, const KubeletState& kubelet);
Findings check_cpu_weight_drift(const CpuState& state, const KubeletState& kubelet);
Findings check_device_misplaced(const CpuState& state, const KubeletState& kubelet,
                                const DeviceState& devices, const NumaUseState& use);
Findings check_config_invalid(const CpuState& state, const KubeletState& kubelet,
                              const MemoryState& memory_state);
Findings check_resource_files_invalid(const CpuState& state, const KubeletState& kubelet,
                                      const MemoryState& memory_state,
                                      const ResourceFileState& files);
Findings check_pinned_throttled(const CpuState& state, const CounterState& counters);
Findings check_cpu_checkpoint_invalid(const CpuState& state, const KubeletState& kubelet);
Findings check_memory_checkpoint_invalid(const PodState& state, const KubeletState& kubelet,
                                         const MemoryState& memory_state);
Findings check_dra_checkpoint_invalid(const PodState& state, const KubeletState& kubelet,
                                      const NeighbourState& neighbours);
Findings check_memory_leaked(const PodState& state, const MemoryState& memory_state);
Findings check_memory_misplaced(const CpuState& state, const MemoryState& memory_state);
Findings check_hugetlb_limits(const PodState& state, const MemoryState& memory_state);
Findings check_hugepages_missing(const MemoryState& memory_state);
Findings check_ip_leaked(const PodState& state, const NetworkState& networking);
// True if some address may be leaked, and none is known to be.
bool has_only_doubtful_addresses(const PodState& state, const NetworkState& networking);
Findings check_cni_cache_stale(const PodState& state, const NetworkState& networking);
Findings check_device_conflict(const PodState& state, const DeviceState& device_state);
Findings check_label_stale(const PodState& state, const CpuModelState& model);
Findings check_affinity_drift(const CpuState& state, const AffinityState& observed,
                              const IsolationState& host);
Findings check_annotation_ignored(const CpuState& state);
Findings check_kubelet_down(const KubeletState& kubelet);

}  // namespace cpuwarden
