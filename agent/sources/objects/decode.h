// From API objects to the model, alike for the live API and for saved files. Whatever no check
// uses, a pod's env above all, is dropped here.
#pragma once

#include <string>

#include "agent/io/json.h"
#include "agent/node/state/objects.h"

namespace cpuwarden {

ObjectRef ref_of(const ObjectType& type, Json object);
// 34 for "v1.34.3+k3s1". Zero if the text is no such version.
int minor_version(std::string_view version);
StringMap decode_strings(Json map);
Result<Resources> decode_resources(Json list);
Result<Pod> decode_pod(Json object);

// What the object says about this node; often nothing. An error names the object.
Result<Objects> decode_for_node(const ObjectType& type, Json object, const std::string& node);

}  // namespace cpuwarden
