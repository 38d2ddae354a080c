#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "agent/cluster/state/cluster_snapshot.h"
#include "agent/kube/reflector.h"
#include "agent/sources/cluster/cluster_types.h"

namespace cpuwarden {

// Decodes one type straight into the snapshot. A list updates it in place and then drops what it
// did not name, so that 150,000 pods are never held twice.
class ClusterStore : public ObjectSink {
 public:
  // The type must be one of cluster_types(), in any version.
  ClusterStore(ObjectType type, ClusterSnapshot& cluster)
      : type_(std::move(type)), map_(find_cluster_type(type_)->map), cluster_(cluster) {}

  void begin_list() override { listed_.clear(); }
  void add_listed(const ObjectType& type, Json object) override;
  bool end_list() override;
  void put(const ObjectType& type, Json object) override;
  void erase(const ObjectType& type, Json object) override;

  // Set if an object could not be decoded, since that makes every sum wrong.
  [[nodiscard]] std::optional<std::string> damage() const;

 private:
  [[nodiscard]] std::string key_of(Json object) const;
  [[nodiscard]] std::string key_prefix() const;

  ObjectType type_;
  ObjectMap map_;
  ClusterSnapshot& cluster_;
  std::unordered_set<std::uint64_t> listed_;  // hashes of keys
  std::map<std::string, std::string> undecodable_;
};

inline SourceStatus disabled_by_flag() {
  return SourceStatus::absent("turned off by --sources.disable");
}

// Reads the files into `cluster`, and sets its sources.
void read_saved_cluster(const std::vector<std::string>& paths, ClusterSnapshot& cluster);

}  // namespace cpuwarden
