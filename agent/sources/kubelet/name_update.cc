#include "agent/sources/kubelet/name_update.h"

#include <algorithm>

namespace cpuwarden {

void NameUpdate::add_pod(std::string_view uid, std::string_view ns, std::string_view name) {
  PodName& pod = names_.pods[key_ = uid];
  pod.ns = ns;
  pod.name = name;
  added_.push_back(&pod);
}

void NameUpdate::add_container(std::string_view id, std::string_view name) {
  added_.push_back(&(names_.containers[key_ = id] = name));
}

// A leak outlasts its pod's logs, and a running container's link may be rotated away.
void NameUpdate::drop_the_rest(const History& history, const PodCgroups& cgroups) {
  std::ranges::sort(added_);
  const auto was_added = [&](const void* value) {
    return std::ranges::binary_search(added_, value);
  };
  std::erase_if(names_.pods, [&](const auto& pod) {
    return !was_added(&pod.second) && !history.pods.contains(pod.first);
  });
  Names unlisted;
  for (auto entry = names_.containers.begin(); entry != names_.containers.end();) {
    if (const auto current = entry++; !was_added(&current->second)) {
      unlisted.containers.insert(names_.containers.extract(current));
    }
  }
  for (const auto& [uid, pod] : cgroups) {
    for (const auto& [id, container] : pod.containers) {
      if (const std::string name = unlisted.container(id); !name.empty()) {
        names_.containers.try_emplace(id, name);
      }
    }
  }
}

}  // namespace cpuwarden
