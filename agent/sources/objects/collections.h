// The API collections that the node agent reads.
#pragma once

#include <string>
#include <vector>

#include "agent/kube/api.h"
#include "agent/kube/paths.h"

namespace cpuwarden {

inline const ObjectType kPodType{.version = "v1", .kind = "Pod", .resource = "pods"};
inline const ObjectType kNodeType{.version = "v1", .kind = "Node", .resource = "nodes"};

inline Collection pods_on(const std::string& node) { return {kPodType, "spec.nodeName=" + node}; }

// What a node's agent watches of the power managers that are installed.
Result<std::vector<Collection>> installed_power_collections(Api& api, const std::string& node);

}  // namespace cpuwarden
