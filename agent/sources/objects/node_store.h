#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/kube/reflector.h"
#include "agent/node/state/objects.h"

namespace cpuwarden {

// Decoded objects that concern one node. Those of other nodes take no room.
class NodeStore : public ObjectSink {
 public:
  explicit NodeStore(std::string node) : node_(std::move(node)) {}

  void begin_list() override { listed_.clear(); }
  void add_listed(const ObjectType& type, Json object) override;
  bool end_list() override;
  void put(const ObjectType& type, Json object) override;
  void erase(const ObjectType& type, Json object) override;

  // Fails on the first object that could not be decoded.
  Status add_to(Objects& all) const;
  // The same, but of the pods only those that came, changed or went since the last call.
  Status add_changes_to(ObjectUpdate& update);
  // False for updates that touch no field of ours, such as a Node's heartbeat.
  bool take_change() { return std::exchange(changed_, false); }

 private:
  using Items = std::map<std::string, Result<Objects>>;

  void note_change(const Result<Objects>& before, const Result<Objects>& after);

  std::string node_;
  Items items_;
  Items listed_;
  bool changed_ = false;
  decltype(ObjectUpdate::pods) changed_pods_;
};

// Drops the shared workloads whose selector names other nodes.
void select_workloads(Objects& objects, const std::string& node);

}  // namespace cpuwarden
