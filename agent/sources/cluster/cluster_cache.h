#pragma once

#include <map>
#include <optional>
#include <set>

#include "agent/kube/discovery.h"
#include "agent/kube/transport.h"
#include "agent/sources/cluster/cluster_store.h"

namespace cpuwarden {

// Keeps a ClusterSnapshot's objects and sources current. It runs on the thread that audits, so
// the objects need no second copy.
class ClusterCache {
 public:
  ClusterCache(Connection connection, ClusterSnapshot& cluster);

  // Waits up to `limit` for news.
  void pump(Duration limit) { transport_.pump(limit); }
  // Takes in what has arrived, at the snapshot's `now`.
  void step();
  void confirm(Instant since);
  // Every watch has succeeded or failed at least once.
  [[nodiscard]] bool has_tried() const;

 private:
  struct Watch {
    Watch(const ObjectType& type, Transport& transport, ClusterSnapshot& cluster)
        : version(type.version),
          store(type, cluster),
          reflector({type}, transport, store, FirstList::kPaged) {}

    std::string version;
    ClusterStore store;
    Reflector reflector;
  };

  [[nodiscard]] bool is_wanted(const ClusterType& known) const;
  [[nodiscard]] std::optional<std::string> version_to_watch(const ClusterType& known) const;
  [[nodiscard]] SourceStatus status_of(const ClusterType& known) const;
  void follow_installed_types();
  void set_sources();

  ClusterSnapshot& cluster_;
  Transport transport_;
  Discovery discovery_{transport_};
  std::map<const ClusterType*, Watch> watches_;
  std::set<const ClusterType*> wanted_;
  Instant next_review_;
  bool has_started_ = false;
};

}  // namespace cpuwarden
