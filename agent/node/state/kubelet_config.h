// The kubelet's settings that checks and corrections depend on.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <array>
#include <string_view>
#include "agent/base/cpu_set.h"
#include "agent/base/known.h"
#include "agent/base/kubernetes.h"
#include "agent/base/quantity.h"
#include "agent/base/time.h"

namespace cpuwarden {

inline constexpr Duration kDefaultReconcilePeriod = 10s;
inline constexpr const char* kDefaultPodLogsDir = "/var/log/pods";
inline constexpr const char* kDefaultRootDir = "/var/lib/kubelet";
inline constexpr const char* kRootDirSetting = "rootDir";

// By their names in the config file. A value is written as in the kubelet's flag, and is empty
// where the default applies.
using KubeletSettings = std::map<std::string, Known<std::string>, std::less<>>;

// The keys of a config file that cpuwarden reads. No secret is among them.
inline constexpr auto kKubeletConfigKeys = std::to_array<std::string_view>(
    {"cpuManagerPolicy", "cpuManagerPolicyOptions", "cpuManagerReconcilePeriod",
     "reservedSystemCPUs", "kubeReserved", "systemReserved", "kubeReservedCgroup",
     "systemReservedCgroup", "cpuCFSQuota", "memoryManagerPolicy", "reservedMemory",
     "topologyManagerPolicy", "topologyManagerScope", "topologyManagerPolicyOptions",
     "evictionHard", "featureGates", "failCgroupV1", "podLogsDir"});

struct KubeletConfig {
  KubeletSettings settings;  // what the fields below were decoded from

  Known<std::string> cpu_policy;
  Known<CpuSet> reserved_cpus;  // reservedSystemCPUs, which may be empty
  Known<int> reserved_count;    // of kubeReserved and systemReserved; counts if the list is empty
  Known<Quantity> reserved_amount;  // the same, before it is rounded up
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

  // As they are written, also those that are off.
  Known<StringMap> cpu_option_values;
  Known<StringMap> topology_option_values;
  Known<std::map<std::string, bool>> gates;
  Known<std::optional<bool>> fails_on_cgroup_v1;
  Known<std::string> unquoted;  // a setting that must be text and is not; else empty

  Known<bool> pod_level_managers;  // the feature gate, which changes both checkpoints' format
  Known<std::optional<bool>>
      exclusive_quota_gate;                       // DisableCPUQuotaWithExclusiveCPUs, if it is set
  Known<std::set<std::string>> removed_at_start;  // the checkpoints that its unit deletes
  Known<std::string> pod_logs_dir;
};

}  // namespace cpuwarden
