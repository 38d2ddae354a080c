#pragma once

#include <string>
#include <vector>

#include "agent/findings/finding.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// A container with a name and with tasks. A sandbox has no name, so it is never one.
struct RunningContainer {
  const std::string& pod_uid;
  const PodCgroup& pod;
  const std::string& id;
  const ContainerCgroup& cgroup;
  std::string name;

  // "Container app of pod default/web".
  [[nodiscard]] std::string describe(const Names& names) const {
    return fmt::format("Container {} of pod {}", name, names.pod(pod_uid).str());
  }

  // Makes this container, together with the finding's resource, the finding's subject.
  [[nodiscard]] Finding as_subject_of(Finding finding, const Names& names) const {
    finding.subject = fmt::format("{} {} {}", pod_uid, name, finding.resource);
    finding.container = name;
    finding.name_pod(pod_uid, names);
    return finding;
  }
};

inline std::vector<RunningContainer> running_containers(const PodState& state) {
  std::vector<RunningContainer> running;
  for (const auto& [uid, pod] : state.cgroups) {
    for (const auto& [id, cgroup] : pod.containers) {
      if (std::string name = state.names.container(id); cgroup.has_tasks && !name.empty()) {
        running.push_back({uid, pod, id, cgroup, std::move(name)});
      }
    }
  }
  return running;
}

}  // namespace cpuwarden
