#include "agent/sources/isolation/host_cgroups.h"

#include <algorithm>

#include "agent/io/file.h"

namespace cpuwarden {
namespace {

std::vector<FolderEntry> cgroups_in(const std::string& folder) {
  return list_folder(folder, Listing::kFolders).value_or(std::vector<FolderEntry>{});
}

// A cgroup that hands the cpuset controller down has no processes of its own.
CpuSet reach_of(const std::string& folder, const CpuSet& of_parent) {
  CpuSet reach = of_parent & read_cpu_list(folder + "/cpuset.cpus.effective").value_or(of_parent);
  if (reach.empty() || read_value(folder + "/cgroup.events").value_or("").contains("populated 0")) {
    return {};
  }
  if (!read_value(folder + "/cgroup.subtree_control").value_or("").contains("cpuset")) {
    return reach;
  }
  CpuSet of_children;
  for (const FolderEntry& child : cgroups_in(folder)) {
    of_children |= reach_of(folder + "/" + child.name, reach - of_children);
    if (of_children == reach) {
      break;
    }
  }
  return of_children;
}

// A cgroup with pods below it can't be confined, so its other children stand for themselves.
void add_below(const std::string& root, const std::string& path, const CpuState& state,
               HostCgroups& host) {
  for (const FolderEntry& child : cgroups_in(root + path)) {
    const std::string own = path + "/" + child.name;
    if (child.name.contains("kubepods")) {
      continue;
    }
    if (std::ranges::any_of(state.cgroups, [&](const auto& pod) {
          return pod.second.path.starts_with(own + "/");
        })) {
      add_below(root, own, state, host);
      continue;
    }
    host.are_seen = true;
    if (const CpuSet reach = reach_of(root + own, state.ownership.in(Pool::kExclusive));
        !reach.empty()) {
      host.reach |= reach;
      host.reaching[child.name] =
          read_cpu_list(root + own + "/cpuset.cpus.effective").value_or(state.topology.online);
    }
  }
}

}  // namespace

HostCgroups read_host_cgroups(const HostPaths& paths, const CpuState& state) {
  HostCgroups host;
  add_below(paths.cgroupfs, "", state, host);
  return host;
}

}  // namespace cpuwarden
