#include "agent/base/names.h"

#include "agent/base/lookup.h"

namespace cpuwarden {

PodName Names::pod(const std::string& uid) const {
  const PodName* known = find_in(pods, uid);
  return known != nullptr ? *known : PodName{.name = uid};
}

std::string Names::container(const std::string& id) const {
  auto candidate = containers.upper_bound(id);
  if (candidate == containers.begin()) {
    return {};
  }
  --candidate;
  return id.starts_with(candidate->first) ? candidate->second : std::string();
}

}  // namespace cpuwarden
