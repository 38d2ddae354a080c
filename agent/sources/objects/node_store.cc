#include "agent/sources/objects/node_store.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

std::string key_of(const ObjectType& type, Json object) {
  return type.group + "/" + ref_of(type, object).str();
}

void add_all_but_pods(const Objects& item, Objects& all) {
  if (item.node) {
    all.node = item.node;
  }
  all.profiles.insert(all.profiles.end(), item.profiles.begin(), item.profiles.end());
  all.workloads.insert(all.workloads.end(), item.workloads.begin(), item.workloads.end());
}

}  // namespace

void NodeStore::note_change(const Result<Objects>& before, const Result<Objects>& after) {
  if (before == after) {
    return;
  }
  changed_ = true;
  for (const Objects was = before.value_or(Objects{}); const auto& [uid, pod] : was.pods) {
    changed_pods_[uid].reset();
  }
  for (Objects now = after.value_or(Objects{}); auto& [uid, pod] : now.pods) {
    changed_pods_[uid] = std::move(pod);
  }
}

void NodeStore::add_listed(const ObjectType& type, Json object) {
  if (Result<Objects> decoded = decode_for_node(type, object, node_); decoded != Objects{}) {
    listed_[key_of(type, object)] = std::move(decoded);
  }
}

bool NodeStore::end_list() {
  const bool differs = items_ != listed_;
  if (differs) {
    for (const auto& [key, item] : items_) {
      if (!listed_.contains(key)) {
        note_change(item, {});
      }
    }
    for (const auto& [key, item] : listed_) {
      note_change(value_in(items_, key), item);
    }
  }
  items_ = std::exchange(listed_, {});
  return differs;
}

void NodeStore::put(const ObjectType& type, Json object) {
  Result<Objects> decoded = decode_for_node(type, object, node_);
  if (decoded == Objects{}) {
    erase(type, object);
    return;
  }
  Result<Objects>& known = items_[key_of(type, object)];
  note_change(known, decoded);
  known = std::move(decoded);
}

void NodeStore::erase(const ObjectType& type, Json object) {
  if (const auto known = items_.extract(key_of(type, object))) {
    note_change(known.mapped(), {});
  }
}

Status NodeStore::add_to(Objects& all) const {
  for (const auto& [key, item] : items_) {
    if (!item) {
      return propagate(item);
    }
    add_all_but_pods(*item, all);
    all.pods.insert(item->pods.begin(), item->pods.end());
  }
  return {};
}

Status NodeStore::add_changes_to(ObjectUpdate& update) {
  update.pods.merge(std::exchange(changed_pods_, {}));
  for (const auto& [key, item] : items_) {
    if (!item) {
      return propagate(item);
    }
    add_all_but_pods(*item, update.view.objects);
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
