#include "agent/sources/objects/node_store.h"

#include <algorithm>

#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

std::string key_of(const ObjectType& type, Json object) {
  return type.group + "/" + ref_of(type, object).str();
}

}  // namespace

bool NodeStore::store(const ObjectType& type, Json object, Items& items) const {
  Result<Objects> decoded = decode_for_node(type, object, node_);
  if (decoded && *decoded == Objects{}) {
    return items.erase(key_of(type, object)) > 0;
  }
  Result<Objects>& known = items[key_of(type, object)];
  return std::exchange(known, decoded) != decoded;
}

void NodeStore::add_listed(const ObjectType& type, Json object) { store(type, object, listed_); }

bool NodeStore::end_list() {
  const bool differs = items_ != listed_;
  changed_ = changed_ || differs;
  items_ = std::exchange(listed_, {});
  return differs;
}

void NodeStore::put(const ObjectType& type, Json object) {
  changed_ = store(type, object, items_) || changed_;
}

void NodeStore::erase(const ObjectType& type, Json object) {
  changed_ = items_.erase(key_of(type, object)) > 0 || changed_;
}

Status NodeStore::add_to(Objects& all) const {
  for (const auto& [key, item] : items_) {
    if (!item) {
      return propagate(item);
    }
    if (item->node) {
      all.node = item->node;
    }
    all.pods.insert(item->pods.begin(), item->pods.end());
    all.profiles.insert(all.profiles.end(), item->profiles.begin(), item->profiles.end());
    all.workloads.insert(all.workloads.end(), item->workloads.begin(), item->workloads.end());
  }
  return {};
}

void select_workloads(Objects& objects, const std::string& node) {
  StringMap labels = objects.node.value_or(NodeObject{}).labels;
  labels.emplace("kubernetes.io/hostname", node);
  std::erase_if(objects.workloads, [&](const PowerWorkload& workload) {
    return !std::ranges::includes(labels, workload.node_selector);
  });
}

}  // namespace cpuwarden
