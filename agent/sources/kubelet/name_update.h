#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Brings names up to date in place. Building them anew would hold up a correction for milliseconds
// on a node with many pods.
class NameUpdate {
 public:
  explicit NameUpdate(Names& names) : names_(names) {}

  void add_pod(std::string_view uid, std::string_view ns, std::string_view name);
  void add_container(std::string_view id, std::string_view name);
  // Drops the names that were not added, unless the node still has a trace of their bearers.
  void drop_the_rest(const History& history, const PodCgroups& cgroups);

 private:
  Names& names_;
  std::string key_;
  std::vector<const void*> added_;  // the addresses of the maps' values
};

}  // namespace cpuwarden
