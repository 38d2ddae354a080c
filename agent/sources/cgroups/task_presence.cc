#include "agent/sources/cgroups/task_presence.h"

#include <algorithm>

#include "agent/io/file.h"

namespace cpuwarden {
namespace {

bool hides_tasks(const CgroupLayout& layout) {
  return layout.v1 && layout.live && !is_in_host_pid_namespace();
}

}  // namespace

bool is_in_host_pid_namespace() {
  constexpr std::uint64_t kHostPidNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO
  static const bool kIsIn =
      file_info("/proc/self/ns/pid").value_or(FileInfo{}).inode == kHostPidNamespace;
  return kIsIn;
}

Result<bool> holds_tasks(const CgroupLayout& layout, const std::string& path) {
  auto listed = has_content(layout.cpuset + path + "/cgroup.procs");
  if (!listed || *listed || !hides_tasks(layout)) {
    return listed;
  }
  const std::string hierarchy = layout.folder_of("pids");
  const auto count = read_number(hierarchy + path + "/pids.current");
  if (!count && !exists(hierarchy)) {
    return fail(
        "{} is missing, and cgroup v1 hides other pods' tasks; mount it, or run in the host's PID "
        "namespace",
        hierarchy);
  }
  return count ? Result<bool>(*count > 0) : propagate(count);
}

Result<bool> holds_own_tasks(const CgroupLayout& layout, const CgroupNode& node) {
  auto holds = holds_tasks(layout, node.path);
  if (!holds || !*holds || !hides_tasks(layout)) {
    return holds;
  }
  // Subtracting the children's counts would be wrong whenever a thread ends between two reads.
  return std::ranges::none_of(node.children, [&](const auto& child) {
    return holds_tasks(layout, child.second->path).value_or(false);
  });
}

}  // namespace cpuwarden
