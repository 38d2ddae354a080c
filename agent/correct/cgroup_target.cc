#include "agent/correct/cgroup_target.h"

#include "agent/correct/setting_file.h"
#include "agent/io/file.h"

namespace cpuwarden {

Result<const ContainerCgroup*> container_of(const Finding& finding, const PodState& state) {
  std::vector<const ContainerCgroup*> running;
  if (const PodCgroup* pod = find_in(state.cgroups, finding.pod_uid)) {
    for (const auto& [id, container] : pod->containers) {
      if (container.has_tasks && state.names.container(id) == finding.container) {
        running.push_back(&container);
      }
    }
  }
  if (running.size() != 1) {
    return fail("the container is being replaced");
  }
  return running.front();
}

Result<CgroupLayout> layout_with(const std::string& target, std::string_view controller,
                                 const HostPaths& paths) {
  auto layout = detect_cgroup_layout(paths.cgroupfs);
  if (!layout || !exists(layout->folder_of(controller))) {
    return fail("{} has no {} hierarchy; mount the host's cgroups there", paths.cgroupfs,
                controller);
  }
  if (!is_plain_path(target)) {
    return fail("{} is not the path of a cgroup", target);
  }
  const auto folder = file_info(layout->folder_of(controller) + target);
  return folder ? layout : propagate(folder);
}

std::vector<std::string> hierarchy_of(std::string_view controller, const HostPaths& paths) {
  const auto layout = detect_cgroup_layout(paths.cgroupfs);
  return {(layout ? layout->folder_of(controller) : paths.cgroupfs) + "/cgroup.procs"};
}

}  // namespace cpuwarden
