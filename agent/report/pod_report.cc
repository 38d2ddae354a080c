#include "agent/report/pod_report.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/findings/finding_collector.h"
#include "agent/node/derive/grants.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/stalls/budget.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

Throttling throttling_of(const CgroupDetails& details) {
  return {.quota = details.quota, .periods = details.throttled_periods};
}

PodReport describe(const std::string& uid, const PodCgroup& cgroup, const Snapshot& snapshot) {
  PodReport pod{.uid = uid,
                .name = snapshot.names.pod(uid),
                .throttling = throttling_of(*cgroup.details),
                .cgroup = cgroup.path,
                .stall_budget = stall_budget(snapshot, uid)};
  for (const auto& [id, container] : cgroup.containers) {
    const std::string name = container.has_tasks ? snapshot.names.container(id) : "";
    if (name.empty()) {
      continue;
    }
    const CpuSet* held = snapshot.claims.entry(uid, name);
    pod.containers.push_back(
        {.name = name,
         .id = id,
         .exclusive = held != nullptr ? *held & snapshot.topology.online : CpuSet{},
         .allowed = container.cpus,
         .home_nodes = home_nodes(snapshot, snapshot, uid, name),
         .anonymous = container.details.anonymous,
         .throttling = throttling_of(container.details),
         .cgroup = container.path});
    pod.exclusive |= pod.containers.back().exclusive;
  }
  return pod;
}

}  // namespace

PodReports describe_pods(const Snapshot& snapshot) {
  PodReports pods;
  std::size_t empty_orphans = 0;
  for (const auto& [uid, cgroup] : snapshot.cgroups) {
    if (cgroup.has_tasks || !is_orphan(snapshot, uid) ||
        ++empty_orphans <= FindingCollector::kMostDetailed) {
      pods.push_back(describe(uid, cgroup, snapshot));
    }
  }
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    if (!snapshot.cgroups.contains(uid)) {
      pods.push_back({.uid = uid, .name = pod.name});
    }
  }
  std::ranges::sort(pods, {}, &PodReport::uid);
  for (const DeviceGrant& grant : snapshot.device_grants) {
    for (PodReport& pod : std::ranges::equal_range(pods, grant.pod_uid, {}, &PodReport::uid)) {
      for (ContainerReport& container : pod.containers) {
        container.device_nodes |= container.name == grant.container ? grant.nodes : CpuSet{};
      }
    }
  }
  return pods;
}

}  // namespace cpuwarden
