// What an audit publishes about each pod, for `explain`. It reads nothing that the checks did not.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/names.h"
#include "agent/node/state/cgroup.h"

namespace cpuwarden {

struct Snapshot;

// Each is unset where the agent does not read it.
struct Throttling {
  std::optional<CfsQuota> quota;
  std::optional<std::uint64_t> periods;  // throttled, since the cgroup was made
};

struct ContainerReport {
  std::string name;
  std::string id;
  CpuSet exclusive;
  std::optional<CpuSet> allowed;
  CpuSet home_nodes;
  std::map<int, Bytes> anonymous;  // by NUMA node
  Throttling throttling;
  std::string cgroup;
  CpuSet device_nodes;
};

struct PodReport {
  std::string uid;
  PodName name;
  CpuSet exclusive;
  Throttling throttling;
  std::vector<ContainerReport> containers;  // only with a name and with tasks
  std::string cgroup;
  std::optional<Duration> stall_budget;
};

using PodReports = std::vector<PodReport>;  // sorted by UID

// The pods with a cgroup, and those that the API binds here. Of a flood of empty orphans, only as
// many as have a detailed finding.
PodReports describe_pods(const Snapshot& snapshot);

}  // namespace cpuwarden
