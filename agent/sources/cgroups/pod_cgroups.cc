#include "agent/sources/cgroups/pod_cgroups.h"

#include <algorithm>
#include <cerrno>

#include "agent/base/lookup.h"
#include "agent/io/file.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/cgroups/task_presence.h"

namespace cpuwarden {
namespace {

class PodReader {
 public:
  explicit PodReader(const CgroupLayout& layout) : layout_(layout) {}

  PodCgroup read(const std::set<const CgroupNode*>& nodes) {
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

  void refresh(const std::set<const CgroupNode*>& nodes, const Names& names, PodCgroup& pod) {
    // Beside containers with names, the one without is the sandbox, which only sleeps.
    const auto unnamed = std::ranges::count_if(
        pod.containers, [&](const auto& entry) { return names.container(entry.first).empty(); });
    const bool knows_sandbox = unnamed == 1 && pod.containers.size() > 1;
    for (const CgroupNode* node : nodes) {
      const std::string& id = node->place.account.container_id;
      ContainerCgroup* container = find_in(pod.containers, id);
      if (container != nullptr && !(knows_sandbox && names.container(id).empty())) {
        container->has_tasks = container->has_tasks || has_tasks(*node);
        container->cpus = container_cpus(binding_level(*node));
        pod.has_tasks = pod.has_tasks || container->has_tasks;
      }
    }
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
    const char* file = layout_.v1 ? "/cpuset.effective_cpus" : "/cpuset.cpus.effective";
    return checked(read_cpu_list(layout_.cpuset + path + file));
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

}  // namespace

Result<PodCgroups> read_pod_cgroups(const CgroupTree& tree) {
  PodReader reader(tree.layout());
  PodCgroups pods;
  for (const auto& [uid, nodes] : tree.pods()) {
    pods[uid] = reader.read(nodes);
  }
  return reader.status() ? Result<PodCgroups>(std::move(pods)) : propagate(reader.status());
}

Status reread_pod_cgroups(const CgroupTree& tree, const std::set<std::string>& uids,
                          PodCgroups& pods) {
  PodReader reader(tree.layout());
  for (const std::string& uid : uids) {
    if (const auto* nodes = find_in(tree.pods(), uid)) {
      pods[uid] = reader.read(*nodes);
    } else {
      pods.erase(uid);
    }
  }
  return reader.status();
}

Status refresh_pod_cgroups(const CgroupTree& tree, Snapshot& snapshot) {
  PodReader reader(tree.layout());
  for (const auto& [uid, nodes] : tree.pods()) {
    if (is_read_in_full(snapshot, uid)) {
      snapshot.cgroups[uid] = reader.read(nodes);
    } else {
      reader.refresh(nodes, snapshot.names, snapshot.cgroups[uid]);
    }
  }
  return reader.status();
}

}  // namespace cpuwarden
