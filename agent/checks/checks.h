// Each check is a pure function from a Snapshot to what is wrong in it right now. Whether that
// has lasted long enough to report is the FindingTracker's business.
#pragma once

#include <vector>

#include "agent/model/finding.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {

using Findings = std::vector<Finding>;

Findings check_core_leaked(const Snapshot& snapshot);
Findings check_power_core_leaked(const Snapshot& snapshot);
Findings check_core_stranded(const Snapshot& snapshot);
Findings check_core_unaccounted(const Snapshot& snapshot);
Findings check_core_conflict(const Snapshot& snapshot);
Findings check_power_core_conflict(const Snapshot& snapshot);
Findings check_shared_pool_low(const Snapshot& snapshot);
Findings check_cpuset_drift(const Snapshot& snapshot);
Findings check_pinning_missing(const Snapshot& snapshot);
Findings check_core_intruded(const Snapshot& snapshot);
Findings check_epp_drift(const Snapshot& snapshot);
Findings check_epp_contested(const Snapshot& snapshot);
Findings check_power_tuning_drift(const Snapshot& snapshot);
Findings check_crio_tuning_drift(const Snapshot& snapshot);
Findings check_cgroup_orphaned(const Snapshot& snapshot);
Findings check_mems_drift(const Snapshot& snapshot);
Findings check_irq_on_exclusive(const Snapshot& snapshot);
Findings check_cpu_quota_drift(const Snapshot& snapshot);
Findings check_pinned_throttled(const Snapshot& snapshot);
Findings check_cpu_checkpoint_invalid(const Snapshot& snapshot);
Findings check_memory_checkpoint_invalid(const Snapshot& snapshot);
Findings check_memory_leaked(const Snapshot& snapshot);
Findings check_memory_misplaced(const Snapshot& snapshot);
Findings check_hugetlb_limits(const Snapshot& snapshot);
Findings check_hugepages_missing(const Snapshot& snapshot);
Findings check_ip_leaked(const Snapshot& snapshot);
Findings check_cni_cache_stale(const Snapshot& snapshot);
Findings check_device_conflict(const Snapshot& snapshot);
Findings check_label_stale(const Snapshot& snapshot);
Findings check_kubelet_down(const Snapshot& snapshot);

}  // namespace cpuwarden
