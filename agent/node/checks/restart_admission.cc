// A kubelet that starts admits each running pod again, and fails those that it now rejects.
#include <algorithm>
#include <bit>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/restart.h"
#include "agent/node/derive/admission/cpu_manager.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

constexpr int kMostModelledNodes = 12;  // the work doubles with each
constexpr int kFirstWithNewContainerHash = 31;

class Readmission {
 public:
  explicit Readmission(const Snapshot& node)
      : node_(node),
        config_(next_config(node, node)),
        policy_(config_.topology_policy.value_or("none")),
        is_strict_(policy_ == "restricted" || policy_ == "single-numa-node"),
        reserved_(static_reservation(config_, node.topology).value_or({})),
        keeps_cpus_(node.sources.ok(Source::kKubeletCpu) && node.cpu_ledger.pins() &&
                    !is_removed_at_start(node, node, kCpuCheckpointName)),
        keeps_memory_(node.sources.ok(Source::kKubeletMemory) && node.memory_ledger.pins() &&
                      !is_removed_at_start(node, node, kMemoryCheckpointName)),
        memory_left_(node.memory_ledger.nodes) {}

  RestartVerdict judge() && {
    std::set<std::string> uids;
    for (const auto& [uid, held] : node_.cpu_ledger.pods) {
      uids.insert(uid);
    }
    for (const auto& [uid, held] : node_.memory_ledger.pods) {
      uids.insert(uid);
    }
    std::erase_if(uids, [&](const std::string& uid) {
      return node_.sources.ok(Source::kPods) && liveness_of(node_, uid) == Liveness::kDead;
    });
    for (const std::string& uid :
         node_.sources.ok(Source::kTopology) ? uids : std::set<std::string>()) {
      judge_whole_cores(uid);
      judge_alignment(uid);
      judge_init_memory(uid);
    }
    judge_fresh_placement();
    judge_devices();
    judge_allocatable();
    const int running = node_.objects.node.value_or(NodeObject{}).kubelet_minor;
    if (running != 0 && running < kFirstWithNewContainerHash &&
        node_.next_minor >= kFirstWithNewContainerHash) {
      verdict_.doubts.emplace_back("an upgrade to 1.31 or later restarts every container");
    }
    if (!node_.sources.ok(Source::kPods)) {
      verdict_.unjudged.emplace_back(
          "What only the API tells: the kubelet's release, and the memory of finished init "
          "containers. `kubectl cpuwarden preflight` knows both.");
    }
    return std::move(verdict_);
  }

 private:
  [[nodiscard]] std::string name_of_pod(const std::string& uid) const {
    return "pod " + node_.names.pod(uid).str();
  }

  [[nodiscard]] CpuManager manager_with(const CpuSet& free) const {
    return {node_.topology.cpus, free, reserved_, config_.whole_cores_only.is(true)};
  }

  [[nodiscard]] CpuSet free_cpus() const { return node_.cpu_ledger.default_set - reserved_; }

  // Up to 1.36 the test of the free cores comes before the look at the container's own entry.
  void judge_whole_cores(const std::string& uid) {
    if (!config_.whole_cores_only.is(true) || !config_.cpu_policy.is("static")) {
      return;
    }
    const CpuManager manager = manager_with(free_cpus());
    for (const auto& [container, cpus] : value_in(node_.cpu_ledger.pods, uid).containers) {
      const auto reason = [&](const Rejection& rejection) {
        return fmt::format("{} would fail with {}: container {} has {}, but {}", name_of_pod(uid),
                           rejection.reason, container, counted(cpus.size(), "CPU"),
                           rejection.cause);
      };
      if (const auto odd = manager.check_whole_cores(cpus.size(), false)) {
        verdict_.refuse(reason(*odd));
      } else if (const auto large = manager.check_whole_cores(cpus.size(), keeps_cpus_)) {
        refuse_by_release(
            next_releases(node_, node_, node_), [](int minor) { return minor <= 36; },
            reason(*large), verdict_);
      }
    }
  }

  // The managers give as hints what the pod has already.
  [[nodiscard]] bool aligns(const CpuManager& cpus, int count,
                            const std::vector<MemoryBlock>& blocks) const {
    std::vector<TopologyHints> resources;
    if (count > 0) {
      resources.push_back(cpus.hints(count));
    }
    for (const MemoryBlock& block : blocks) {
      resources.push_back({{mask_of(block.nodes), true}});
    }
    return merge_hints(policy_, cpus.nodes(), resources).has_value();
  }

  void judge_alignment(const std::string& uid) {
    if (!is_strict_) {
      return;
    }
    if (std::popcount(manager_with({}).nodes()) > kMostModelledNodes) {
      verdict_.doubts.push_back(
          fmt::format("the machine has too many NUMA nodes to judge {}", name_of_pod(uid)));
      return;
    }
    const PodCpus cpus = keeps_cpus_ ? value_in(node_.cpu_ledger.pods, uid) : PodCpus{};
    const PodMemory memory = keeps_memory_ ? value_in(node_.memory_ledger.pods, uid) : PodMemory{};
    const auto refuse = [&](const std::string& what) {
      verdict_.refuse(fmt::format("{} would fail with {}: {} does not allow where {} are",
                                  name_of_pod(uid), kTopologyAffinityError, policy_, what));
    };
    if (config_.topology_scope.is("pod")) {
      // With several containers, the memory manager states no preference.
      const auto blocks = memory.containers.size() == 1 ? memory.containers.begin()->second
                                                        : std::vector<MemoryBlock>();
      if (!has_all_it_asks_for(uid, cpus)) {
        verdict_.doubts.push_back(
            fmt::format("the init containers of {} hold other CPUs than the rest, so it is aligned "
                        "afresh and may be rejected",
                        name_of_pod(uid)));
      } else if (!aligns(manager_with(cpus.all()), cpus.all().size(), blocks)) {
        refuse("its CPUs and memory");
      }
      return;
    }
    std::map<std::string, CpuSet> containers(cpus.containers.begin(), cpus.containers.end());
    for (const auto& [name, blocks] : memory.containers) {
      containers.try_emplace(name);
    }
    for (const auto& [name, own] : containers) {
      if (!aligns(manager_with(own), own.size(), value_in(memory.containers, name))) {
        refuse("the CPUs and the memory of container " + name);
      }
    }
  }

  [[nodiscard]] bool is_init(const std::string& uid, const std::string& container) const {
    const Pod* pod = pod_spec(node_, uid);
    const Container* spec = pod != nullptr ? pod->container(container) : nullptr;
    return spec != nullptr ? spec->role == ContainerRole::kInit
                           : !is_running(node_, uid, container);
  }

  // Whether the pod's CPUs are as many as the kubelet sums up for it.
  [[nodiscard]] bool has_all_it_asks_for(const std::string& uid, const PodCpus& cpus) const {
    int of_init = 0;
    int of_rest = 0;
    for (const auto& [name, own] : cpus.containers) {
      const bool is_over = is_init(uid, name);
      of_init = std::max(of_init, is_over ? own.size() : 0);
      of_rest += is_over ? 0 : own.size();
    }
    return cpus.all().size() == std::max(of_init, of_rest);
  }

  // An init container's blocks are dropped when it has ended, so it is given memory afresh.
  void judge_init_memory(const std::string& uid) {
    const Pod* pod = pod_spec(node_, uid);
    const PodMemory* held = keeps_memory_ ? find_in(node_.memory_ledger.pods, uid) : nullptr;
    if (pod == nullptr || held == nullptr) {
      return;
    }
    for (const Container& container : pod->containers) {
      if (container.role == ContainerRole::kInit && !takes_memory(uid, container, *held)) {
        verdict_.doubts.push_back(fmt::format(
            "init container {} of {} is given memory afresh, and may find none that is aligned",
            container.name, name_of_pod(uid)));
      }
    }
  }

  // Only the plain case is followed: it has no block, and one NUMA node has its CPUs and room.
  bool takes_memory(const std::string& uid, const Container& container, const PodMemory& held) {
    if (const auto* blocks = find_in(held.containers, container.name)) {
      return std::ranges::all_of(*blocks, [&](const MemoryBlock& block) {
        return !is_strict_ ||
               std::cmp_equal(block.size, value_in(container.requests, block.resource).units());
      });
    }
    const CpuSet own = value_in(value_in(node_.cpu_ledger.pods, uid).containers, container.name);
    const CpuSet near = nodes_in(manager_with({}).nodes_of(own));
    for (auto& [id, node] : memory_left_) {
      const auto fits = [&](const auto& asked) {
        const MemoryTable* table = find_in(node.tables, asked.first);
        return table == nullptr || std::cmp_greater_equal(table->free, asked.second.units());
      };
      if ((near.empty() || near == CpuSet{id}) && node.cells == CpuSet{id} &&
          std::ranges::all_of(container.requests, fits)) {
        for (auto& [resource, table] : node.tables) {
          table.free -= value_in(container.requests, resource).units();
        }
        return true;
      }
    }
    return false;
  }

  void judge_fresh_placement() {
    const bool may_reject = (config_.cpu_policy.is("static") && !keeps_cpus_ &&
                             (is_strict_ || config_.whole_cores_only.is(true))) ||
                            (config_.memory_policy.is("Static") && !keeps_memory_ && is_strict_);
    const bool has_guaranteed_pod = std::ranges::any_of(node_.cgroups, [](const auto& pod) {
      return pod.second.has_tasks && !pod.second.path.contains("burstable") &&
             !pod.second.path.contains("besteffort");
    });
    if (may_reject && has_guaranteed_pod) {
      verdict_.doubts.emplace_back(
          "without a checkpoint the Guaranteed pods are placed afresh, and a policy may reject "
          "some");
    }
  }

  // A device counts only if its plugin has registered again by the time that its pod is admitted.
  void judge_devices() {
    const KubeletConfig& running = node_.kubelet_config;
    const bool is_unchanged = running.topology_policy.is(policy_) &&
                              running.topology_scope.is(config_.topology_scope.value_or(""));
    if (is_strict_ && !is_unchanged &&
        std::ranges::any_of(node_.device_grants, [&](const DeviceGrant& grant) {
          return grant.is_aligned && liveness_of(node_, grant.pod_uid) != Liveness::kDead;
        })) {
      verdict_.doubts.emplace_back(
          "pods hold devices that were not aligned by the new topology policy, which may reject "
          "them");
    }
  }

  [[nodiscard]] static Quantity set_aside(const KubeletConfig& config, std::string_view resource) {
    if (resource == kMemory) {
      return value_in(config.unallocatable.value_or({}), resource);
    }
    const int listed = config.reserved_cpus.value_or({}).size();
    return listed > 0 ? Quantity::from_units(listed) : config.reserved_amount.value_or({});
  }

  // The pods have fitted so far, so only a larger reservation matters.
  void judge_allocatable() {
    if (!node_.sources.ok(Source::kPods) && !node_.kubelet_config.unallocatable.is_known()) {
      verdict_.unjudged.emplace_back(
          "Whether the pods still fit if more CPU or memory is reserved, since the running "
          "kubelet's reservations are not known.");
      return;
    }
    Resources capacity = {{"cpu", Quantity::from_units(node_.topology.online.size())}};
    for (const auto& [id, node] : node_.numa_memory) {
      Quantity& memory = capacity[std::string(kMemory)] +=
          Quantity::from_units(static_cast<std::int64_t>(node.total));
      for (const auto& [size, pages] : node.hugepages) {
        memory -= Quantity::from_units(static_cast<std::int64_t>(pages.total));
      }
    }
    for (const auto& [resource, all] : capacity) {
      const Quantity allocatable = all - set_aside(config_, resource);
      if (set_aside(config_, resource) <= set_aside(node_.kubelet_config, resource) ||
          node_.cgroups.empty()) {
        continue;
      }
      if (!node_.sources.ok(Source::kPods)) {
        verdict_.doubts.push_back(fmt::format(
            "more {} is reserved than before, and only the API tells whether the pods still fit",
            resource));
      } else if (const Quantity requested = value_in(sum_of_requests(node_.objects), resource);
                 requested > allocatable) {
        verdict_.refuse(fmt::format(
            "a pod would fail with OutOf{}: the pods request {}, and {} would be allocatable",
            resource, requested.binary(), allocatable.binary()));
      }
    }
  }

  const Snapshot& node_;
  const KubeletConfig& config_;
  std::string policy_;
  bool is_strict_;
  CpuSet reserved_;
  bool keeps_cpus_;
  bool keeps_memory_;
  std::map<int, MemoryNode> memory_left_;
  RestartVerdict verdict_{.ledger = kAdmissionLedger, .file = "its running pods"};
};

}  // namespace

RestartVerdict validate_running_pods(const Snapshot& snapshot) {
  return Readmission(snapshot).judge();
}

}  // namespace cpuwarden
