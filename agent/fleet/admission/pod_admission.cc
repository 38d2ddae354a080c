#include "agent/fleet/admission/pod_admission.h"

#include <algorithm>
#include <bit>

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

MemoryRequest memory_in(const Resources& requests) {
  MemoryRequest memory;
  for (const auto& [resource, amount] : requests) {
    if (resource == kMemory || PageSize::from_resource(resource)) {
      memory[resource] = amount.units();
    }
  }
  return memory;
}

// Rounded down to whole mebibytes, since the kernel's own totals are odd.
std::string amount_of(Bytes bytes, const std::string& resource) {
  constexpr Bytes kUnit = Bytes{1} << 20U;
  return fmt::format("{} of {}", format_bytes(bytes < kUnit ? bytes : bytes - (bytes % kUnit)),
                     resource);
}

// The Static policy can't take an amount such as 1.1Gi.
bool has_fraction_of_a_byte(const Resources& requests) {
  return std::ranges::any_of(memory_in(requests), [&](const auto& asked) {
    return requests.at(asked.first) !=
           Quantity::from_units(static_cast<std::int64_t>(asked.second));
  });
}

bool has_option_besides(const std::set<std::string>& options, const std::set<std::string>& known) {
  return !std::ranges::includes(known, options);
}

}  // namespace

int exclusive_cpus_of(const Pod& pod, const Container& container) {
  const Quantity cpus = value_in(container.requests, "cpu");
  return pod.guaranteed && cpus == Quantity::from_units(cpus.units())
             ? static_cast<int>(std::min<std::int64_t>(cpus.units(), CpuSet::kLimit))
             : 0;
}

PodAdmission::PodAdmission(const Pod& pod, const AdmissionNode& node)
    : pod_(pod),
      node_(node),
      cpus_(node.cpus, node.free_cpus, node.reserved_cpus,
            node.cpu_options.contains("full-pcpus-only")),
      memory_(node.memory),
      devices_(node) {}

std::optional<Rejection> PodAdmission::run() {
  const bool is_pod_scope = node_.topology_scope == "pod";
  Allocated<TopologyHint> hint = is_pod_scope ? align(demand_of_pod()) : TopologyHint{};
  for (const Container& container : pod_.containers) {
    const Demand demand = demand_of(container);
    is_placement_open_ = is_placement_open_ || (!is_pod_scope && node_.topology_policy != "none" &&
                                                devices_.has_guessed(demand.devices));
    hint = is_pod_scope ? hint : align(demand);
    const auto fit = hint ? allocate(container, *hint) : std::unexpected(hint.error());
    if (!fit) {
      return fit.error();
    }
    placed_.push_back(*fit);
  }
  return std::nullopt;
}

PodAdmission::Demand PodAdmission::demand_of(const Container& container) const {
  return {.subject = "container " + container.name,
          .cpus = node_.pins_cpus() ? exclusive_cpus_of(pod_, container) : 0,
          .memory = node_.pins_memory() && pod_.guaranteed ? memory_in(container.requests)
                                                           : MemoryRequest{},
          .devices = devices_.request_in(container.limits)};
}

PodAdmission::Demand PodAdmission::demand_of_pod() const {
  Pod pinned = pod_;
  MemoryRequest of_apps;
  for (Container& container : pinned.containers) {
    Demand demand = demand_of(container);
    container.requests["cpu"] = Quantity::from_units(demand.cpus);
    if (container.role == ContainerRole::kApp) {
      of_apps.merge(demand.memory);
    }
  }
  const Resources sums = pinned.scheduled_requests();
  // The kubelet leaves out a size of page that only init containers ask for.
  for (auto& [resource, size] : of_apps) {
    size = value_in(sums, resource).units();
  }
  return {"the pod", static_cast<int>(value_in(sums, "cpu").units()), of_apps,
          devices_.request_in(sums)};
}

Allocated<TopologyHint> PodAdmission::align(const Demand& demand) const {
  std::vector<TopologyHints> resources = devices_.hints(demand.devices, numa_nodes());
  if (demand.cpus > 0) {
    resources.push_back(cpus_.hints(demand.cpus));
  }
  // With no room anywhere, the memory manager states no preference, and fails later.
  if (const TopologyHints hints = memory_.hints(demand.memory); !hints.empty()) {
    resources.insert(resources.end(), demand.memory.size(), hints);
  }
  const std::string& policy = node_.topology_policy;
  if (const auto hint = merge_hints(policy.empty() ? "none" : policy, numa_nodes(), resources)) {
    return *hint;
  }
  return explained({kTopologyAffinityError, why_unaligned(resources)}, demand);
}

Allocated<ContainerFit> PodAdmission::allocate(const Container& container, TopologyHint hint) {
  const Demand demand = demand_of(container);
  // A rejection describes what was free before this container.
  DeviceManager devices_after = devices_;
  const auto device_nodes = devices_after.allocate(demand.devices, container.role, hint.nodes);
  if (!device_nodes) {
    return explained(device_nodes.error(), demand);
  }
  CpuManager cpus_after = cpus_;
  const auto cpus =
      demand.cpus > 0 ? cpus_after.allocate(demand.cpus, container.role, hint.nodes) : CpuSet{};
  if (!cpus) {
    return explained(cpus.error(), demand);
  }
  if (!demand.memory.empty() && has_fraction_of_a_byte(container.requests)) {
    return std::unexpected(
        Rejection{kUnexpectedAdmissionError,
                  fmt::format("container {} asks for a fraction of a byte, which the Static memory "
                              "policy refuses; write the amount in Mi",
                              container.name)});
  }
  const auto memory_nodes =
      demand.memory.empty() ? NumaMask{0} : memory_.allocate(demand.memory, container.role, hint);
  if (!memory_nodes) {
    return explained(memory_nodes.error(), demand);
  }
  cpus_ = cpus_after;
  devices_ = devices_after;

  const NumaMask cpu_nodes = cpus_.nodes_of(*cpus);
  const bool has_other_order =
      !cpus->empty() &&
      (!cpus_.has_equal_cores() ||
       has_option_besides(node_.cpu_options, {"full-pcpus-only", "strict-cpu-reservation"}));
  const bool is_confined = std::has_single_bit(numa_nodes()) ||
                           (std::has_single_bit(hint.nodes) && cpu_nodes == hint.nodes);
  const bool has_other_ranking = (!cpus->empty() || *memory_nodes != 0) &&
                                 std::popcount(hint.nodes) > 1 && hint.nodes != numa_nodes() &&
                                 node_.topology_options.contains("prefer-closest-numa-nodes");
  if (has_other_ranking || (has_other_order && !is_confined)) {
    is_placement_open_ = true;
  }
  if (is_placement_open_) {
    return ContainerFit{.name = container.name};
  }
  return ContainerFit{container.name, has_other_order ? CpuSet{} : *cpus, nodes_in(cpu_nodes),
                      nodes_in(*memory_nodes), nodes_in(*device_nodes)};
}

std::string PodAdmission::why_unaligned(const std::vector<TopologyHints>& resources) const {
  std::set<int> widths;
  for (const TopologyHints& hints : resources) {
    if (!hints.empty() && hints.front().is_preferred) {
      widths.insert(std::popcount(hints.front().nodes));
    }
  }
  std::string cause = "single-numa-node wants all of it on one NUMA node";
  if (node_.topology_policy == "restricted") {
    cause = widths.size() > 1
                ? "restricted wants all of it on the same NUMA nodes, and one resource "
                  "needs more nodes than the other"
                : "restricted wants all of it on as few NUMA nodes as an empty machine would need";
  }
  if (!cpus_.reusable().empty()) {
    cause += fmt::format(", and with its init container's CPUs on NUMA node {}",
                         nodes_in(cpus_.nodes_of(cpus_.reusable())).str());
  }
  return cause;
}

std::string PodAdmission::free_on(int node, const Demand& demand) const {
  const NumaMask mask = mask_of({node});
  std::vector<std::string> amounts;
  if (demand.cpus > 0) {
    amounts.push_back(counted(cpus_.available_on(mask), "CPU"));
  }
  for (const auto& [resource, size] : demand.memory) {
    amounts.push_back(amount_of(memory_.free_on(mask, resource), resource));
  }
  for (const auto& [resource, count] : demand.devices) {
    amounts.push_back(fmt::format("{} of {}", devices_.available_on(mask, resource), resource));
  }
  if (const NumaMask group = memory_.group_of(node);
      !demand.memory.empty() && std::popcount(group) > 1) {
    amounts.push_back(
        fmt::format("memory only for pods that span nodes {}", nodes_in(group).str()));
  }
  return fmt::format("on NUMA node {}: {}", node, join(amounts, ", "));
}

std::unexpected<Rejection> PodAdmission::explained(Rejection rejection,
                                                   const Demand& demand) const {
  std::vector<std::string> needs;
  if (demand.cpus > 0) {
    needs.push_back(counted(demand.cpus, "CPU"));
  }
  for (const auto& [resource, size] : demand.memory) {
    needs.push_back(fmt::format("{} of {}", format_bytes(size), resource));
  }
  for (const auto& [resource, count] : demand.devices) {
    needs.push_back(fmt::format("{} of {}", count, resource));
  }
  std::vector<std::string> free;
  for (const int node : nodes_in(numa_nodes())) {
    free.push_back(free_on(node, demand));
  }
  rejection.cause = fmt::format(
      "{} needs {}, but {}. Free {}{}", demand.subject, join(needs, ", "), rejection.cause,
      placed_.empty() ? "" : "after its earlier containers, ", join(free, "; "));
  return std::unexpected(rejection);
}

}  // namespace cpuwarden
