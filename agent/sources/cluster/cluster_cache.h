#pragma once

#include <list>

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
    Watch(const ClusterType& known, Transport& transport, ClusterSnapshot& cluster)
        : source(known.source),
          store(known.type, cluster),
          reflector({known.type}, transport, store) {}

    Source source;
    ClusterStore store;
    Reflector reflector;
  };

  ClusterSnapshot& cluster_;
  Transport transport_;
  std::list<Watch> watches_;
};

}  // namespace cpuwarden
