// The pods' cgroups as files, with the events that a kernel would send.
#include "agent/io/file.h"
#include "tests/simulation/world.h"
#include "tests/support/must.h"

namespace cpuwarden::test {

void World::save_cgroup(const std::string& folder, bool is_there, const CpuSet& cpus,
                        bool has_tasks) {
  const auto before = file_info(files.path(folder));
  if (is_there) {
    files.add_cgroup(folder, cpus, has_tasks);
  } else if (before) {
    files.remove(folder);
  }
  if (listener != nullptr && is_there != before.has_value()) {
    const std::size_t slash = folder.rfind('/');
    listener->cgroup_changed(
        {.cgroup = must(is_there ? file_info(files.path(folder)) : before).inode,
         .parent = must(file_info(files.path(folder.substr(0, slash)))).inode,
         .is_removal = !is_there,
         .name = is_there ? folder.substr(slash + 1) : ""});
  }
}

void World::save_pod_cgroups(const SimulatedPod& pod) {
  const std::string& name = pod.spec.name.name;
  const std::string folder = NodeFiles::cgroup_of(name);
  save_cgroup(folder, pod.has_cgroup, {}, pod.has_tasks);
  save_cgroup(fmt::format("{}/cri-containerd-{}.scope", folder, id_of(name)),
              pod.has_cgroup && pod.has_container && !hides_containers,
              pod.confined.empty() ? shared_cpuset : pod.confined, pod.has_tasks);
}

void World::save_all_cgroups() {
  if (now < kubelet_up_at) {
    return;
  }
  save_cgroup("sys/fs/cgroup/kubepods.slice", true, {}, true);
  save_pod_cgroups({.spec = {.name = {.name = "web"}},
                    .has_cgroup = true,
                    .has_container = true,
                    .has_tasks = true});
  for (const SimulatedPod& pod : pods) {
    save_pod_cgroups(pod);
  }
}

}  // namespace cpuwarden::test
