// The table of the API types that the cluster audit reads.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/cluster/state/cluster_snapshot.h"
#include "agent/io/json.h"

namespace cpuwarden {

// Where in the snapshot the objects of one type are kept.
struct ObjectMap {
  Status (*put)(const std::string& key, const ObjectRef& ref, Json object,
                ClusterSnapshot& cluster);
  void (*erase)(const std::string& key, ClusterObjects& objects);
  void (*erase_if)(const std::function<bool(const std::string& key)>& matches,
                   ClusterObjects& objects);
};

struct ClusterType {
  ObjectType type;  // in the newest version that is known
  Source source{};
  ObjectMap map{};
  // The versions that can be decoded. Empty for a type that every cluster has; any other is watched
  // only while its group is installed, so that it needs no right until then.
  std::vector<std::string_view> versions;
  bool (*is_needed)(const ClusterObjects& objects) = nullptr;  // null for always

  [[nodiscard]] bool knows(std::string_view version) const;
  [[nodiscard]] SourceStatus unknown_version(std::string_view version) const;
};

const std::vector<ClusterType>& cluster_types();
// By group and kind. Null if the audit does not read the type.
const ClusterType* find_cluster_type(const ObjectType& type);

}  // namespace cpuwarden
