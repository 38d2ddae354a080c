// The parts of the Kubernetes object model that both the node and the cluster audit use.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace cpuwarden {

using StringMap = std::map<std::string, std::string, std::less<>>;

enum class PodPhase : std::uint8_t { kPending, kRunning, kFinished };

struct ObjectType {
  std::string group;  // empty for the core group
  std::string version;
  std::string kind;
  std::string resource;  // as URLs and roles name it; saved objects do not say

  bool operator==(const ObjectType& other) const {
    return group == other.group && version == other.version && kind == other.kind;
  }
};

struct ObjectRef {
  ObjectType type;
  std::string ns;
  std::string name;

  [[nodiscard]] std::string str() const {
    return type.kind + "/" + (ns.empty() ? "" : ns + "/") + name;
  }
  bool operator==(const ObjectRef&) const = default;
};

}  // namespace cpuwarden
