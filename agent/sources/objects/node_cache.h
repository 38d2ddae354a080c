#pragma once

#include <list>
#include <optional>
#include <string>

#include "agent/kube/discovery.h"
#include "agent/kube/reflector.h"
#include "agent/kube/transport.h"
#include "agent/sources/objects/node_store.h"

namespace cpuwarden {

// Watches one Node, its pods, and the objects of whichever power managers are installed.
class NodeCache {
 public:
  NodeCache(std::string node, Transport& transport, FirstList first_list);

  // Unset if nothing has changed since the last call.
  std::optional<ObjectUpdate> step(Instant now);
  void confirm(Instant since);
  // True while no request is due or awaits its answer, so that step() can wait for traffic.
  [[nodiscard]] bool is_idle() const;
  // Every watch has succeeded or failed at least once.
  [[nodiscard]] bool has_tried() const;

 private:
  struct Watch {
    Watch(const Collection& what, const std::string& node, Transport& transport,
          FirstList first_list)
        : collection(what), store(node), reflector(what, transport, store, first_list) {}

    Collection collection;
    NodeStore store;
    Reflector reflector;
    std::optional<SourceState> published;
  };

  bool follow_power_managers();
  [[nodiscard]] std::optional<Instant> confirmed_at() const;
  ObjectUpdate assemble();

  std::string node_;
  Transport& transport_;
  FirstList first_list_;
  Discovery discovery_;
  std::map<std::string, std::string> followed_groups_;
  std::optional<SourceState> discovery_published_;
  std::optional<Instant> confirmed_published_;
  std::list<Watch> core_;
  std::list<Watch> power_;
  bool had_tried_ = false;
};

}  // namespace cpuwarden
