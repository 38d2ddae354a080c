#include "agent/sources/cluster/cluster_store.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/kube/saved_objects.h"
#include "agent/sources/cluster/decode_cluster.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

template <typename Value>
Status keep(Result<Value> decoded, const std::string& key, std::map<std::string, Value>& all) {
  if (!decoded) {
    return propagate(decoded);
  }
  all.insert_or_assign(key, std::move(*decoded));
  return {};
}

}  // namespace

const std::vector<ClusterType>& cluster_types() {
  static const std::vector<ClusterType> kTypes = {
      {kPodType, Source::kPods},
      {kNodeType, Source::kNodes},
      {{"", "v1", "ResourceQuota", "resourcequotas"}, Source::kResourceQuotas},
      {{"scheduling.sigs.k8s.io", "v1alpha1", "ElasticQuota", "elasticquotas"},
       Source::kElasticQuotas},
      {{"scheduling.x-k8s.io", "v1alpha1", "ElasticQuota", "elasticquotas"},
       Source::kElasticQuotas},
      {{"autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"},
       Source::kAutoscalers},
      {{"apps", "v1", "Deployment", "deployments"}, Source::kAutoscalers},
  };
  return kTypes;
}

template <typename Visitor>
void ClusterStore::with_own_map(Visitor visit) {
  ClusterObjects& objects = cluster_.objects;
  visit(undecodable_);
  if (type_.kind == "Pod") {
    visit(objects.pods);
  } else if (type_.kind == "Node") {
    visit(objects.nodes);
  } else if (type_.kind == "ResourceQuota") {
    visit(objects.resource_quotas);
  } else if (type_.kind == "ElasticQuota") {
    visit(objects.elastic_quotas);
  } else if (type_.kind == "Deployment") {
    visit(objects.rollouts);
  } else {
    visit(objects.autoscalers);
  }
}

std::string ClusterStore::key_of(Json object) const {
  const ObjectRef ref = ref_of(type_, object);
  return fmt::format("{}{}/{}", type_.kind == "ElasticQuota" ? type_.group + "/" : "", ref.ns,
                     ref.name);
}

Status ClusterStore::store(const std::string& key, Json object) {
  ClusterObjects& objects = cluster_.objects;
  if (type_.kind == "Pod") {
    return keep(decode_cluster_pod(object), key, objects.pods);
  }
  if (type_.kind == "Node") {
    return keep(decode_resources(object["status"]["allocatable"]), key, objects.nodes);
  }
  if (type_.kind == "ResourceQuota") {
    return keep(decode_resource_quota(ref_of(type_, object), object), key, objects.resource_quotas);
  }
  if (type_.kind == "ElasticQuota") {
    return keep(decode_elastic_quota(ref_of(type_, object), object), key, objects.elastic_quotas);
  }
  if (type_.kind == "Deployment") {
    Rollout rollout = decode_rollout(object);
    carry_over(value_in(objects.rollouts, key), rollout, cluster_.now.monotonic);
    return keep<Rollout>(std::move(rollout), key, objects.rollouts);
  }
  Autoscaler autoscaler = decode_autoscaler(ref_of(type_, object), object);
  autoscaler.calm_since = cluster_.now.monotonic;
  carry_over(value_in(objects.autoscalers, key), autoscaler);
  return keep<Autoscaler>(std::move(autoscaler), key, objects.autoscalers);
}

void ClusterStore::put(const ObjectType& /*type*/, Json object) {
  const std::string key = key_of(object);
  undecodable_.erase(key);
  if (const Status stored = store(key, object); !stored) {
    undecodable_[key] = fmt::format("{}: {}", ref_of(type_, object).str(), stored.error().message);
  }
}

void ClusterStore::add_listed(const ObjectType& type, Json object) {
  listed_.insert(fnv1a_64(key_of(object)));
  put(type, object);
}

bool ClusterStore::end_list() {
  const std::string mine = type_.kind == "ElasticQuota" ? type_.group + "/" : "";
  with_own_map([&](auto& all) {
    std::erase_if(all, [&](const auto& entry) {
      return entry.first.starts_with(mine) && !listed_.contains(fnv1a_64(entry.first));
    });
  });
  listed_ = {};
  return false;  // the objects were updated in place, so there is nothing to compare with
}

void ClusterStore::erase(const ObjectType& /*type*/, Json object) {
  with_own_map([&](auto& all) { all.erase(key_of(object)); });
}

std::optional<std::string> ClusterStore::damage() const {
  return undecodable_.empty() ? std::nullopt : std::optional(undecodable_.begin()->second);
}

void read_saved_cluster(const std::vector<std::string>& paths, ClusterSnapshot& cluster) {
  std::map<std::string, std::pair<ClusterStore, Source>> stores;
  for (const ClusterType& known : cluster_types()) {
    stores.try_emplace(known.type.group + "/" + known.type.kind, ClusterStore(known.type, cluster),
                       known.source);
    cluster.sources[known.source] = SourceStatus::absent("--objects holds none");
  }
  for (const std::string& path : paths) {
    Status status = visit_saved_objects(path, [&](const ObjectType& type, Json object) {
      if (auto* entry = find_in(stores, type.group + "/" + type.kind)) {
        entry->first.put(type, object);
        cluster.sources[entry->second] = SourceStatus::ok("from --objects");
      }
    });
    for (const auto& [name, entry] : stores) {
      const auto damage = entry.first.damage();
      status = status && damage ? fail("{}: {}", path, *damage) : status;
    }
    if (!status) {  // the unreadable file may have held objects of any source
      for (const Source source : kClusterSources) {
        cluster.sources[source] = SourceStatus::error(status.error().message);
      }
      return;
    }
  }
}

}  // namespace cpuwarden
