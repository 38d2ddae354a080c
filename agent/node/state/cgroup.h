// What the cgroup tree enforces.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <memory>
#include "agent/base/cpu_set.h"
#include "agent/base/quantity.h"
#include "agent/node/state/memory.h"

namespace cpuwarden {

// Whose CPU time a cgroup's tasks spend. All empty for the host at large.
struct Account {
  std::string pod_uid;
  std::string container_id;  // empty for the pod's own cgroup and the runtime's monitors
  std::string unit;          // outside pods: a systemd unit or a plain container

  auto operator<=>(const Account&) const = default;
};

struct CfsQuota {
  std::int64_t quota_us = -1;
  std::int64_t period_us = 100'000;

  [[nodiscard]] bool is_unlimited() const { return quota_us < 0; }
  // In CPUs, or "max".
  [[nodiscard]] std::string str() const {
    return is_unlimited() ? "max"
                          : Quantity::from_millis(
                                static_cast<std::int64_t>(__int128_t{quota_us} * 1000 / period_us))
                                .decimal();
  }
};

struct HugetlbLimit {
  Bytes bytes = 0;
  std::string cgroup;  // the container's own cgroup, or the ancestor that sets the limit
};

// cpu.weight, or cgroup v1's cpu.shares.
struct CpuWeight {
  std::int32_t value = 0;
  bool is_in_shares = false;
};

// Read only in an audit, and only where a check has a use for it.
struct CgroupDetails {
  std::optional<CfsQuota> quota;
  int quota_level = 0;              // how many cgroups further up that quota is set
  std::optional<CpuWeight> weight;  // of the outermost cgroup, which alone meets the neighbours
  std::optional<std::uint64_t> throttled_periods;
  std::map<std::string, HugetlbLimit> hugetlb;  // by resource name
};

struct ContainerDetails : CgroupDetails {
  std::optional<CpuSet> mems;
  std::map<int, Bytes> anonymous;  // by NUMA node
};

// A container or a sandbox. Only a container has a name.
struct ContainerCgroup {
  std::string path;
  bool has_tasks = false;
  std::optional<CpuSet> cpus;  // effective; unknown without the cpuset controller
  ContainerDetails details;

  [[nodiscard]] bool is_crios() const { return path.contains("/crio-"); }
};

// The effective sets of a cgroup above a container. Each is empty if it could not be read.
struct AncestorCpuset {
  std::string path;
  CpuSet cpus;
  CpuSet mems;
};

inline const auto kNoDetails = std::make_shared<const CgroupDetails>();

struct PodCgroup {
  std::string path;
  bool has_tasks = false;
  bool kata = false;
  std::map<std::string, ContainerCgroup> containers;  // by container id
  // Never null. It is held apart because thousands of orphans have none.
  std::shared_ptr<const CgroupDetails> details = kNoDetails;
  // From the top down to the pod's own. Read only if a container lacks CPUs or memory nodes.
  std::vector<AncestorCpuset> ancestors;
};

using PodCgroups = std::map<std::string, PodCgroup>;  // by UID

}  // namespace cpuwarden
