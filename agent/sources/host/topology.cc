#include "agent/sources/host/topology.h"

#include <hwloc.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "agent/io/environment.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// hwloc wants a root with a folder called "sys" in it. Empty if none can be made.
std::string link_as_sys(const std::string& sysfs) {
  std::error_code error;
  std::string root = std::filesystem::temp_directory_path(error) / "cpuwarden-XXXXXX";
  if (error || mkdtemp(root.data()) == nullptr) {
    return {};
  }
  std::filesystem::create_symlink(std::filesystem::absolute(sysfs, error), root + "/sys", error);
  return root;
}

// hwloc opens files by itself, and would wait for ever on a pipe in a copy.
Status refuse_pipes_in(const std::string& folder) {
  if (struct statfs mount{}; statfs(folder.c_str(), &mount) != 0 || mount.f_type == SYSFS_MAGIC ||
                             mount.f_type == PROC_SUPER_MAGIC) {
    return {};
  }
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (std::error_code dangling; entry->is_other(dangling)) {
      return fail("{} is a pipe or device, where a regular file should be", entry->path().string());
    }
  }
  return {};
}

CpuPlace place_of(hwloc_topology_t machine, hwloc_obj_t thread) {
  CpuPlace place{.core = static_cast<int>(thread->os_index),
                 .numa_node = std::max(0, hwloc_bitmap_first(thread->nodeset))};
  if (const auto* core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread)) {
    place.core = hwloc_bitmap_first(core->cpuset);
  }
  if (const auto* socket = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, thread)) {
    place.socket = std::max(0, static_cast<int>(socket->os_index));
  }
  return place;
}

Result<Topology> load(const CpuSet& online, const std::string& folder) {
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) {
    return system_failure("start hwloc for", folder);
  }
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine,
                                                                          hwloc_topology_destroy);
  // hwloc's x86 back end would run on each CPU in turn, and finding CPU kinds would read their
  // registers.
  hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(
      machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                   HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                   HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS);
  hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);

  Topology topology{.online = online};
  const bool loaded = exists(fmt::format("{}/cpu{}/topology", folder, *online.begin())) &&
                      hwloc_topology_load(machine) == 0;
  for (const int cpu : online) {
    hwloc_obj_t thread = loaded ? hwloc_get_pu_obj_by_os_index(machine, cpu) : nullptr;
    if (thread == nullptr) {
      return fail("hwloc found no topology for online CPU {} in {}; check --path.sysfs", cpu,
                  folder);
    }
    topology.cpus[cpu] = place_of(machine, thread);
  }
  return topology;
}

}  // namespace

TopologyReader::TopologyReader(HostPaths paths) : paths_(std::move(paths)) {
  const bool usual_name = paths_.sysfs.ends_with("/sys") || paths_.sysfs == "sys";
  if (!usual_name) {
    linked_root_ = link_as_sys(paths_.sysfs);
  }
  const std::string root =
      usual_name ? paths_.sysfs.substr(0, paths_.sysfs.size() - 3) + "." : linked_root_;
  // NOLINTBEGIN(concurrency-mt-unsafe): see the class comment
  setenv("HWLOC_FSROOT", root.c_str(), 1);
  setenv("HWLOC_PLUGINS_PATH", "", 1);  // or a bundled build would load the host's plugins
  setenv("HWLOC_HIDE_ERRORS", "2", 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

TopologyReader::~TopologyReader() {
  if (!linked_root_.empty()) {
    unlink((linked_root_ + "/sys").c_str());
    rmdir(linked_root_.c_str());
  }
}

Result<Topology> TopologyReader::read() {
  const std::string folder = paths_.cpus();
  const auto online = read_cpu_list(folder + "/online");
  if (!online || online->empty()) {
    // Every machine has CPUs, so this means a wrong path, and is an error and not an absent source.
    return fail("{}; check --path.rootfs and --path.sysfs",
                online ? folder + "/online lists no CPU" : online.error().message);
  }
  if (!known_ || known_->online != *online) {
    for (const char* tree : {"/sys/", "/proc/"}) {
      if (const Status plain = refuse_pipes_in(environment("HWLOC_FSROOT") + tree); !plain) {
        return propagate(plain);
      }
    }
    auto loaded = load(*online, folder);
    if (!loaded) {
      return loaded;
    }
    known_ = std::move(*loaded);
  }
  const auto optional_list = [&](const char* name) {
    return read_cpu_list(folder + name).value_or(CpuSet{});  // nohz_full may read "(null)"
  };
  known_->offline = optional_list("/present") - *online;
  known_->isolated = optional_list("/isolated") | optional_list("/nohz_full");
  const auto partitioned = read_cpu_list(paths_.cgroupfs + "/cpuset.cpus.isolated");
  known_->partitioned = partitioned ? std::optional(*partitioned) : std::nullopt;
  return *known_;
}

}  // namespace cpuwarden
