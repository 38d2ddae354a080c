#include "agent/sources/cluster/cluster_store.h"

#include "agent/base/text.h"
#include "agent/kube/saved_objects.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {

// The ElasticQuotas of two groups share one map.
std::string ClusterStore::key_prefix() const {
  return type_.kind == "ElasticQuota" ? type_.group + "/" : "";
}

std::string ClusterStore::key_of(Json object) const {
  const Json metadata = object["metadata"];
  return fmt::format("{}{}/{}", key_prefix(), metadata["namespace"].text(),
                     metadata["name"].text());
}

void ClusterStore::put(const ObjectType& /*type*/, Json object) {
  const std::string key = key_of(object);
  const ObjectRef ref = ref_of(type_, object);
  undecodable_.erase(key);
  if (const Status stored = map_.put(key, ref, object, cluster_); !stored) {
    undecodable_[key] = fmt::format("{}: {}", ref.str(), stored.error().message);
  }
}

void ClusterStore::add_listed(const ObjectType& type, Json object) {
  listed_.insert(fnv1a_64(key_of(object)));
  put(type, object);
}

bool ClusterStore::end_list() {
  const auto is_gone = [this, mine = key_prefix()](const std::string& key) {
    return key.starts_with(mine) && !listed_.contains(fnv1a_64(key));
  };
  map_.erase_if(is_gone, cluster_.objects);
  std::erase_if(undecodable_, [&](const auto& entry) { return is_gone(entry.first); });
  listed_ = {};
  return false;  // the objects were updated in place, so there is nothing to compare with
}

void ClusterStore::erase(const ObjectType& /*type*/, Json object) {
  const std::string key = key_of(object);
  map_.erase(key, cluster_.objects);
  undecodable_.erase(key);
}

std::optional<std::string> ClusterStore::damage() const {
  return undecodable_.empty() ? std::nullopt : std::optional(undecodable_.begin()->second);
}

void read_saved_cluster(const std::vector<std::string>& paths, ClusterSnapshot& cluster) {
  for (const Source source : kClusterSources) {
    cluster.sources[source] = cluster.disabled_sources.contains(source)
                                  ? disabled_by_flag()
                                  : SourceStatus::absent("--objects holds none");
  }
  std::map<const ClusterType*, ClusterStore> stores;
  const auto take = [&](const ObjectType& type, Json object) {
    const ClusterType* known = find_cluster_type(type);
    if (known == nullptr || cluster.disabled_sources.contains(known->source) ||
        cluster.sources.failed(known->source)) {
      return;
    }
    const bool is_readable = known->knows(type.version);
    cluster.sources[known->source] =
        is_readable ? SourceStatus::ok("from --objects") : known->unknown_version(type.version);
    if (is_readable) {
      stores.try_emplace(known, known->type, cluster).first->second.put(type, object);
    }
  };
  for (const std::string& path : paths) {
    Status status = visit_saved_objects(path, take);
    for (const auto& [known, store] : stores) {
      const auto damage = store.damage();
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
