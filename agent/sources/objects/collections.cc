#include "agent/sources/objects/collections.h"

#include <algorithm>

#include "agent/kube/discovery.h"
#include "agent/sources/objects/decode_power.h"

namespace cpuwarden {

Result<std::vector<Collection>> installed_power_collections(Api& api, const std::string& node) {
  const auto answer = api.call({.path = "/apis"});
  const auto groups = answer ? decode_groups(answer->root()) : propagate(answer);
  if (!groups) {
    return propagate(groups);
  }
  std::vector<Collection> collections;
  for (const auto& [group, version] : *groups) {
    std::ranges::move(power_collections(group, version, node), std::back_inserter(collections));
  }
  return collections;
}

}  // namespace cpuwarden
