// The objects that the cluster checks read, cut down so that 150,000 pods fit in memory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/kubernetes.h"
#include "agent/base/quantity.h"
#include "agent/base/time.h"
#include "agent/cluster/state/neighbour_objects.h"
#include "agent/cluster/state/shared_name.h"

namespace cpuwarden {

// One resource of one pod.
struct PodAmount {
  SharedName resource;
  Quantity declared;  // the effective request, from the spec alone, as Koordinator counts
  Quantity limited;
};

// The request by the other controllers' rules. It is kept only where they differ, which is rare.
struct OtherRequests {
  SharedName resource;
  Quantity resized;  // for a ResourceQuota, which also counts what a resize has left allocated
  Quantity simple;   // scheduler-plugins: no sidecars, no overhead
  Quantity apps;     // old releases of Volcano: no init containers either
  // What some releases charge a ResourceQuota on top, while one container grows and another
  // shrinks.
  Quantity more_requested;
  Quantity more_limited;
};

struct ClusterPod {
  std::vector<PodAmount> amounts;
  std::vector<OtherRequests> other_requests;
  SharedName quota_label;
  SharedName priority_class;
  PodLink uid = 0;
  PodLink owner = 0;           // the UID of its controller
  PodLink kueue_workload = 0;  // NAMESPACE/NAME
  PodLink pod_group = 0;       // Volcano's, likewise
  WallTime started;
  WallTime counted_until = WallTime::max();  // the end of its deletion's grace period
  std::int32_t priority = 0;
  PodPhase phase = PodPhase::kPending;
  bool bound = false;
  bool deleting = false;
  bool best_effort = false;
  bool has_deadline = false;
  bool cross_namespace = false;
  bool preemptible = true;

  [[nodiscard]] PodAmount amount_of(std::string_view resource) const;
  [[nodiscard]] OtherRequests requests_of(std::string_view resource) const;
};

struct ElasticQuota {
  ObjectRef ref;
  Resources min;
  Resources max;
  Resources used;

  // The rest is Koordinator's.
  bool has_koordinator_keys = false;
  std::string parent;
  bool lends = true;
  Resources runtime;
  Resources weight;
  Resources guaranteed;
  Resources tree_total;  // set only on the root of a separate quota tree
  bool spares_default_tree = false;
  std::vector<std::string> namespaces;
};

struct QuotaScope {
  std::string name;
  std::string op = "Exists";
  std::vector<std::string> values;
};

struct ResourceQuota {
  ObjectRef ref;
  Resources hard;
  Resources used;
  std::vector<QuotaScope> scopes;
};

struct Autoscaler {
  ObjectRef ref;
  std::string deployment;  // empty for another kind of target
  std::int64_t least = 1;
  std::int64_t most = 1;
  std::int64_t desired = 0;
  bool calm = false;  // every metric is known, and none is above its target
  Instant calm_since;
};

struct Rollout {
  std::int64_t wanted = 0;   // spec.replicas
  std::int64_t running = 0;  // status.replicas, which includes the surge
  std::vector<Instant> surge_fed_back;
};

// Keyed by "namespace/name", so that a namespace is a range. With no namespace it is "/name".
struct ClusterObjects {
  std::map<std::string, ClusterPod> pods;
  std::map<std::string, Resources> nodes;              // allocatable, as Koordinator counts it
  std::map<std::string, ElasticQuota> elastic_quotas;  // the key starts with the API group
  std::map<std::string, ResourceQuota> resource_quotas;
  std::map<std::string, Autoscaler> autoscalers;
  std::map<std::string, Rollout> rollouts;
  std::map<std::string, std::string> device_classes;  // each one's extended resource, if any
  std::map<std::string, DeviceClaim> device_claims;
  std::map<std::string, KueueQueue> cluster_queues;
  std::map<std::string, KueueQueue> local_queues;
  std::map<std::string, KueueWorkload> kueue_workloads;
  std::map<std::string, VolcanoQueue> volcano_queues;
  std::map<std::string, PodGroup> pod_groups;
  std::map<std::string, AddressPool> address_pools;
};

// A runaway shows only from one update to the next, so call these for each update.
void carry_over(const Autoscaler& before, Autoscaler& after, Instant now);
void carry_over(const Rollout& before, Rollout& after, Instant now);

// The entries whose keys start with `prefix`, such as "namespace/".
template <typename Value>
auto entries_under(const std::map<std::string, Value>& all, const std::string& prefix) {
  return std::ranges::subrange(all.lower_bound(prefix), all.lower_bound(prefix + '\x7f'));
}

inline std::string_view namespace_of(std::string_view key) { return key.substr(0, key.find('/')); }

inline ObjectRef ref_to(const ObjectType& type, std::string_view key) {
  return {type, std::string(namespace_of(key)), std::string(key.substr(key.find('/') + 1))};
}

}  // namespace cpuwarden
