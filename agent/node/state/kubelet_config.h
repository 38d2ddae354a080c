// The kubelet's settings that checks and corrections depend on.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/base/cpu_set.h"
#include "agent/base/known.h"
#include "agent/base/quantity.h"
#include "agent/base/time.h"

namespace cpuwarden {

struct Topology;

inline constexpr Duration kDefaultReconcilePeriod = 10s;
inline constexpr const char* kDefaultPodLogsDir = "/var/log/pods";
inline constexpr const char* kDefaultRootDir = "/var/lib/kubelet";
inline constexpr const char* kRootDirSetting = "rootDir";

// By their names in the config file. A value is written as in the kubelet's flag, and is empty
// where the default applies.
using KubeletSettings = std::map<std::string, Known<std::string>, std::less<>>;

struct KubeletConfig {
  KubeletSettings settings;  // what the fields below were decoded from

  Known<std::string> cpu_policy;
  Known<CpuSet> reserved_cpus;  // reservedSystemCPUs, which may be empty
  Known<int> reserved_count;    // of kubeReserved and systemReserved; counts if the list is empty
  Known<bool> reserves_cgroups;
  Known<bool> strict_reservation;
  Known<bool> whole_cores_only;
  Known<bool> spreads_cpus;      // a policy option changes the order in which CPUs are taken
  Known<bool> workload_pinning;  // OpenShift keeps management pods on reserved CPUs
  Known<Duration> reconcile_period;
  Known<bool> cfs_quota;

  Known<std::string> memory_policy;
  Known<std::map<int, Resources>> reserved_memory;  // by NUMA node
  Known<Resources> unallocatable;                   // what that has to add up to

  Known<std::string> topology_policy;
  Known<std::string> topology_scope;
  // The names of the policy options that are on.
  Known<std::set<std::string>> cpu_options;
  Known<std::set<std::string>> topology_options;

  Known<bool> pod_level_managers;  // the feature gate, which changes both checkpoints' format
  Known<std::optional<bool>>
      exclusive_quota_gate;                       // DisableCPUQuotaWithExclusiveCPUs, if it is set
  Known<std::set<std::string>> removed_at_start;  // the checkpoints that its unit deletes
  Known<std::string> pod_logs_dir;
};

// The CPUs that the static policy reserves: the list, or else the lowest cores up to the count.
Known<CpuSet> static_reservation(const KubeletConfig& config, const Topology& topology);

}  // namespace cpuwarden
