// Objects from files, in place of the API.
#pragma once

#include <functional>
#include <string>

#include "agent/base/kubernetes.h"
#include "agent/io/json.h"

namespace cpuwarden {

using ObjectVisitor = std::function<void(const ObjectType&, Json)>;

// Standard input, or what a shell makes of <(kubectl get ...). Either can be read only once.
bool is_stream(const std::string& path);
// YAML or JSON, Lists or several documents. "-" is standard input. An error names the file.
Status visit_saved_objects(const std::string& path, const ObjectVisitor& visit);

}  // namespace cpuwarden
