// Questions that are asked once, and not watched.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/kube/api.h"
#include "agent/kube/paths.h"

namespace cpuwarden {

// Uncached, page by page, until `visit` fails.
Status list_all(Api& api, const Collection& collection, const std::function<Status(Json)>& visit);

// A permission in all namespaces.
struct Right {
  std::string verb;
  ObjectType type;
  std::string subresource;
  std::string name;  // empty for every object

  // "patch powerworkloads.power.intel.com/status".
  [[nodiscard]] std::string str() const;
};

// By SelfSubjectAccessReview, which any account may ask and which stores nothing.
Result<bool> has_right(Api& api, const Right& right);

}  // namespace cpuwarden
