#include "agent/sources/cgroups/pod_cgroups.h"

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "agent/base/lookup.h"
#include "agent/io/file.h"
#include "agent/sources/cgroups/task_presence.h"

namespace cpuwarden {
namespace {

std::string effective_cpus_file(const CgroupLayout& layout, const std::string& path) {
  return layout.cpuset + path + (layout.v1 ? "/cpuset.effective_cpus" : "/cpuset.cpus.effective");
}

class PodReader {
 public:
  explicit PodReader(const CgroupLayout& layout) : layout_(layout) {}

  PodCgroup read(const PodNodes& nodes) {
    PodCgroup pod;
    for (const CgroupNode* node : nodes) {
      if (node->place.role == CgroupRole::kContainer) {
        const CgroupNode& bound = binding_level(*node);
        const ContainerCgroup& container = pod.containers[node->place.account.container_id] = {
            .path = bound.path, .has_tasks = has_tasks(*node), .cpus = container_cpus(bound)};
        pod.has_tasks = pod.has_tasks || container.has_tasks;
      }
      pod.kata = pod.kata || node->place.role == CgroupRole::kKata;
    }
    for (const CgroupNode* node : nodes) {
      if (node->place.role == CgroupRole::kPod) {
        pod.path = node->path;
        pod.has_tasks = pod.has_tasks || has_tasks(*node);
      }
    }
    return pod;
  }

  [[nodiscard]] const Status& status() const { return status_; }

 private:
  // A cgroup may go at any moment, and a controller may be off. Any other failure is an error of
  // the source.
  template <typename T>
  std::optional<T> checked(const Result<T>& result) {
    if (result) {
      return *result;
    }
    if (result.error().code != ENOENT && result.error().code != ENODEV) {
      status_ = propagate(result);
    }
    return std::nullopt;
  }

  bool has_own_tasks(const CgroupNode& node) {
    return checked(holds_own_tasks(layout_, node)).value_or(false);
  }

  bool has_tasks(const CgroupNode& node) {
    if (!layout_.v1) {
      const auto events = checked(read_value(layout_.cpuset + node.path + "/cgroup.events"));
      if (events) {
        return events->contains("populated 1");
      }
    }
    return checked(holds_tasks(layout_, node.path)).value_or(false) ||
           std::ranges::any_of(node.children,
                               [&](const auto& child) { return has_tasks(*child.second); });
  }

  std::optional<CpuSet> effective_cpus(const std::string& path) {
    return checked(read_cpu_list(effective_cpus_file(layout_, path)));
  }

  // A child that is a partition takes its CPUs out of its parent's effective set.
  void add_descendants(const CgroupNode& node, CpuSet& cpus) {
    for (const auto& [name, child] : node.children) {
      cpus |= effective_cpus(child->path).value_or(CpuSet{});
      add_descendants(*child, cpus);
    }
  }

  // crun puts a container's tasks, and the limits that apply to them, one level down.
  const CgroupNode& binding_level(const CgroupNode& leaf) {
    const auto* inner = find_in(leaf.children, "container");
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the tree owns every node.
    return inner != nullptr && !has_own_tasks(leaf) ? **inner : leaf;
  }

  std::optional<CpuSet> container_cpus(const CgroupNode& node) {
    // Where the controller is not enabled, the nearest ancestor that has it applies.
    for (std::string path = node.path; !path.empty(); path.resize(path.rfind('/'))) {
      if (auto cpus = effective_cpus(path)) {
        add_descendants(node, *cpus);
        return cpus;
      }
      if (!exists(layout_.cpuset + node.path)) {
        break;
      }
    }
    return std::nullopt;
  }

  const CgroupLayout& layout_;
  Status status_;
};

bool run_the_same(const PodCgroup& one, const PodCgroup& other) {
  const auto essence = [](const auto& entry) {
    return std::tie(entry.first, entry.second.path, entry.second.has_tasks, entry.second.cpus);
  };
  return one.path == other.path && one.has_tasks == other.has_tasks && one.kata == other.kata &&
         std::ranges::equal(one.containers, other.containers, {}, essence, essence);
}

}  // namespace

SourceStatus read_pod_cgroups(const CgroupTree& tree, PodCgroups& pods) {
  PodReader reader(tree.layout());
  pods.clear();
  for (const CgroupNode* node : tree.pods()) {
    if (const std::string& uid = node->place.account.pod_uid; !pods.contains(uid)) {
      pods.emplace_hint(pods.end(), uid, reader.read(tree.nodes_of(uid)));
    }
  }
  return reader.status() ? tree.status() : SourceStatus::error(reader.status().error().message);
}

void reread_pod_cgroups(const CgroupTree& tree, const std::set<std::string>& uids, PodCgroups& pods,
                        SourceStatus& status) {
  PodReader reader(tree.layout());
  for (const std::string& uid : uids) {
    if (const PodNodes nodes = tree.nodes_of(uid); nodes.empty()) {
      pods.erase(uid);
    } else if (PodCgroup pod = reader.read(nodes); !run_the_same(pod, pods[uid])) {
      pods[uid] = std::move(pod);
    }
  }
  if (!reader.status()) {
    status = SourceStatus::error(reader.status().error().message);
  } else if (!uids.empty() && tree.status().state != SourceState::kOk) {
    status = tree.status();
  }
}

}  // namespace cpuwarden
