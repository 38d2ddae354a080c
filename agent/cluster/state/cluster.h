// The objects that the cluster checks read, cut down so that 150,000 pods fit in memory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/kubernetes.h"
#include "agent/base/quantity.h"
#include "agent/base/time.h"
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
};

struct ClusterPod {
  std::vector<PodAmount> amounts;
  std::vector<OtherRequests> other_requests;
  SharedName quota_label;
  SharedName priority_class;
  WallTime started;
  WallTime counted_until = WallTime::max();  // the end of its deletion's grace period
  std::int32_t priority = 0;
  PodPhase phase = PodPhase::kPending;
  bool bound = false;
  bool best_effort = false;
  bool has_deadline = false;
  bool cross_namespace = false;
  bool preemptible = true;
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
  std::int64_t desired = 0;
  bool calm = false;  // every metric is known, and none is above its target
  Instant calm_since;
};

struct Rollout {
  std::int64_t wanted = 0;   // spec.replicas
  std::int64_t running = 0;  // status.replicas, which includes the surge
  std::vector<Instant> surge_fed_back;
};

// Keyed by "namespace/name", so that a namespace is a range.
struct ClusterObjects {
  std::map<std::string, ClusterPod> pods;
  std::map<std::string, Resources> nodes;              // allocatable
  std::map<std::string, ElasticQuota> elastic_quotas;  // the key starts with the API group
  std::map<std::string, ResourceQuota> resource_quotas;
  std::map<std::string, Autoscaler> autoscalers;
  std::map<std::string, Rollout> rollouts;
};

// A runaway shows only from one update to the next, so call these for each update.
void carry_over(const Autoscaler& before, Autoscaler& after);
void carry_over(const Rollout& before, Rollout& after, Instant now);

template <typename Visitor>
void for_each_pod_in(const ClusterObjects& objects, const std::string& ns, Visitor visit) {
  const std::string prefix = ns + "/";
  for (auto pod = objects.pods.lower_bound(prefix);
       pod != objects.pods.end() && pod->first.starts_with(prefix); ++pod) {
    visit(pod->second);
  }
}

}  // namespace cpuwarden
