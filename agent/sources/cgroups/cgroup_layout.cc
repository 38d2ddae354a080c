#include "agent/sources/cgroups/cgroup_layout.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>

#include "agent/io/file.h"

namespace cpuwarden {
namespace {

bool is_cgroup_filesystem(const std::string& path) {
  struct statfs info{};
  return statfs(path.c_str(), &info) == 0 &&
         (info.f_type == CGROUP_SUPER_MAGIC || info.f_type == CGROUP2_SUPER_MAGIC);
}

}  // namespace

Result<CgroupLayout> detect_cgroup_layout(const std::string& root) {
  if (const auto entries = list_folder(root); !entries) {
    return propagate(entries);
  }
  CgroupLayout layout{.root = root, .cpuset = root};
  if (!exists(root + "/cgroup.controllers")) {
    layout.v1 = true;
    layout.cpuset = root + "/cpuset";
    if (!exists(layout.cpuset)) {
      return std::unexpected(
          Error{root + " holds neither cgroup v2 nor a v1 cpuset hierarchy; check --path.cgroupfs",
                ENOENT});
    }
    if (exists(root + "/unified/cgroup.controllers")) {
      layout.unified = root + "/unified";
    }
  }
  layout.live = is_cgroup_filesystem(layout.cpuset);
  return layout;
}

}  // namespace cpuwarden
