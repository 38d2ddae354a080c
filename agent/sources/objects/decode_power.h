// The five dialects of Intel's Kubernetes Power Manager and its successors.
#pragma once

#include <string>
#include <vector>

#include "agent/io/json.h"
#include "agent/kube/paths.h"
#include "agent/node/state/objects.h"

namespace cpuwarden {

bool is_power_type(const ObjectType& type);
// The name of the node's PowerNodeState.
std::string power_state_name(const std::string& node);
// What a node's agent has to watch in this API group. Empty unless it is a power manager's.
std::vector<Collection> power_collections(const std::string& group, const std::string& version,
                                          const std::string& node);
// Keeps every shared workload, since only the Node's labels tell whose it is.
Result<Objects> decode_power_object(const ObjectRef& ref, Json object, const std::string& node);

}  // namespace cpuwarden
