#include "agent/sources/cgroups/source.h"

#include <algorithm>
#include <memory>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/cgroups/cgroup_details.h"
#include "agent/sources/cgroups/cgroup_tree.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/cgroups/task_presence.h"
#include "agent/sources/common/capture.h"

namespace cpuwarden {
namespace {

// The files of both cgroup versions. On v1, each is in the hierarchy that its name begins with.
constexpr auto kFiles = std::to_array<std::string_view>(
    {"cgroup.events", "cpuset.cpus.effective", "cpuset.mems.effective", "cpuset.effective_cpus",
     "cpuset.effective_mems", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us", "cpu.stat",
     "cpu.weight", "cpu.shares", "memory.numa_stat"});

bool leads_to_pods(const CgroupNode& node) {
  return node.place.role != CgroupRole::kHost ||
         std::ranges::any_of(node.children,
                             [](const auto& child) { return leads_to_pods(*child.second); });
}

// The hierarchy's folder: "/cpu" for v1's cpu controller, and empty on v2.
std::string hierarchy_of(std::string_view controller, const CgroupLayout& layout) {
  return layout.folder_of(controller).substr(layout.root.size());
}

class CgroupCopier {
 public:
  CgroupCopier(Capture& capture, const CgroupLayout& layout) : capture_(capture), layout_(layout) {}

  // `path` is the cgroup's place in the capture, below its hierarchy.
  void add(const CgroupNode& node, const std::string& path) {
    const std::string folder = "sys/fs/cgroup" + hierarchy_of("cpuset", layout_) + path;
    capture_.tar.add_folder(folder);
    if (!path.empty()) {
      add_files(node, path);
      // The readers only ask whether this file is empty, so no process id is saved.
      const bool has_tasks = holds_own_tasks(layout_, node).value_or(false);
      capture_.tar.add_file(folder + "/cgroup.procs", has_tasks ? "1\n" : "");
    }
    for (const auto& [name, child] : node.children) {
      if (leads_to_pods(*child)) {
        const bool is_pods_own = child->place.role == CgroupRole::kInsidePod;
        add(*child, path + "/" +
                        (is_pods_own ? capture_.names.of(NameOf::kCgroup, std::string(name))
                                     : std::string(name)));
      }
    }
  }

 private:
  void add_files(const CgroupNode& node, const std::string& path) {
    const auto copy = [&](std::string_view file) {
      const std::string hierarchy = hierarchy_of(split(file, '.').front(), layout_);
      capture_.copy(fmt::format("{}{}{}/{}", layout_.root, hierarchy, node.path, file),
                    fmt::format("sys/fs/cgroup{}{}/{}", hierarchy, path, file));
    };
    std::ranges::for_each(kFiles, copy);
    for (const FolderEntry& entry : list_folder(layout_.folder_of("hugetlb") + node.path)
                                        .value_or(std::vector<FolderEntry>{})) {
      if (entry.name.starts_with("hugetlb.") &&
          (entry.name.ends_with(".max") || entry.name.ends_with(".limit_in_bytes"))) {
        copy(entry.name);
      }
    }
  }

  Capture& capture_;
  const CgroupLayout& layout_;
};

void capture_cgroups(Capture& capture) {
  CgroupTree tree(capture.options.paths.cgroupfs);
  tree.scan();
  for (const auto& [key, node] : tree.nodes()) {
    if (node->path.empty() && !node->in_unified) {
      CgroupCopier(capture, tree.layout()).add(*node, "");
    }
  }
  for (const std::string marker : {"/cgroup.controllers", "/unified/cgroup.controllers"}) {
    capture.copy(capture.options.paths.cgroupfs + marker, "sys/fs/cgroup" + marker);
  }
}

SourceReader pods_reader(const SourceOptions& options) {
  return [tree = std::make_shared<CgroupTree>(options.paths.cgroupfs)](Snapshot& snapshot) {
    tree->scan();
    tree->take_changed_pods();  // all are read
    snapshot.sources[Source::kCgroups] = read_pod_cgroups(*tree, snapshot.cgroups);
  };
}

SourceReader limits_reader(const SourceOptions& options) {
  constexpr Duration kDyingCountInterval = 1min;
  return [=, paths = options.paths, count_due = Instant()](Snapshot& snapshot) mutable {
    const auto layout = detect_cgroup_layout(paths.cgroupfs);
    if (!layout) {
      return;
    }
    if (const Status read = snapshot.sources.ok(Source::kCgroups)
                                ? read_cgroup_details(*layout, snapshot)
                                : Status{};
        !read) {
      snapshot.sources[Source::kCgroups] = SourceStatus::error(read.error().message);
    }
    if (snapshot.now.monotonic >= count_due) {
      snapshot.dying_cgroups = count_dying_cgroups(*layout, paths);
      count_due = snapshot.now.monotonic + kDyingCountInterval;
    }
  };
}

}  // namespace

SourceModule cgroups_source() {
  return {.source = Source::kCgroups,
          .stage = Stage::kPods,
          .make_reader = pods_reader,
          .make_detail_reader = limits_reader,
          .capture = capture_cgroups,
          .advice = {Absence::kFails,
                     "Start the kubelet. In a pod, mount the host's /sys/fs/cgroup: the pod's own "
                     "shows no others."}};
}

}  // namespace cpuwarden
