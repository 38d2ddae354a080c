#include "agent/fleet/admission/fit.h"

#include <algorithm>
#include <bit>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/fleet/admission/pod_admission.h"

namespace cpuwarden {
namespace {

// The kubelet's own default limit. The work doubles with each node.
constexpr int kMostNumaNodes = 8;

// Any other may change a verdict in ways that this code does not follow.
const std::set<std::string> kModelledOptions = {"full-pcpus-only",
                                                "strict-cpu-reservation",
                                                "distribute-cpus-across-numa",
                                                "distribute-cpus-across-cores",
                                                "prefer-align-cpus-by-uncorecache",
                                                "prefer-closest-numa-nodes",
                                                "max-allowable-numa-nodes"};

Fit unknown_fit(std::string why) {
  return {.verdict = FitVerdict::kUnknown, .message = std::move(why)};
}

bool aligns_resources(const AdmissionNode& node) {
  return !node.topology_policy.empty() && node.topology_policy != "none";
}

// Empty if the model covers this pod on this node.
std::string beyond_the_model(const Pod& pod, const AdmissionNode& node, NumaMask numa_nodes) {
  if (!node.unknown.empty()) {
    return join(node.unknown, ". ");
  }
  if (!pod.pod_requests.empty() || !pod.pod_limits.empty()) {
    return "what the kubelet pins for a pod with spec.resources depends on its feature gates";
  }
  if (std::popcount(numa_nodes) > kMostNumaNodes) {
    return fmt::format("the node has more than {} NUMA nodes", kMostNumaNodes);
  }
  const std::set<std::string> policies = {"best-effort", "restricted", "single-numa-node"};
  if (aligns_resources(node) && !policies.contains(node.topology_policy)) {
    return fmt::format("cpuwarden does not model the topology policy {}", node.topology_policy);
  }
  for (const auto* options : {&node.cpu_options, &node.topology_options}) {
    for (const std::string& option : *options) {
      if (pod.guaranteed && !kModelledOptions.contains(option)) {
        return fmt::format("cpuwarden does not model the policy option {}", option);
      }
    }
  }
  return {};
}

// Without a device plugin for it, the node has the resource from DRA, which takes no part here.
bool is_left_to_dra(const std::string& resource, const AdmissionNode& node) {
  return (node.dra_resources.contains(resource) ||
          resource.starts_with("deviceclass.resource.kubernetes.io/")) &&
         value_in(node.allocatable, resource).is_zero();
}

// The devices whose NUMA nodes are not known, each with the reason.
std::vector<std::string> unplaced_devices(const Pod& pod, const AdmissionNode& node) {
  std::vector<std::string> devices;
  for (const auto& [resource, amount] : pod.scheduled_requests()) {
    if (!resource.contains('/') || amount.is_zero() || is_left_to_dra(resource, node)) {
      continue;
    }
    if (!node.devices) {
      devices.push_back(resource);
    } else if (const std::string why = value_in(*node.devices, resource).unplaced_because;
               !why.empty()) {
      devices.push_back(fmt::format("{} ({})", resource, why));
    }
  }
  return devices;
}

// The scheduler's sums, which the kubelet checks again after its managers.
std::optional<Rejection> check_allocatable(const Pod& pod, const AdmissionNode& node) {
  Resources asked = pod.scheduled_requests();
  for (const auto& [resource, amount] : pod.overhead) {
    asked[resource] += amount;
  }
  asked["pods"] = Quantity::from_units(1);
  std::vector<std::string> order = {"pods", "cpu", "memory"};
  for (const auto& [resource, amount] : asked) {
    order.push_back(resource);
  }
  const Resources requested = node.requested.value_or(Resources{});
  for (const std::string& resource : order) {
    const Quantity amount = value_in(asked, resource);
    const Quantity limit = value_in(node.allocatable, resource);
    const Quantity used = value_in(requested, resource);
    if (!node.allocatable.empty() && !amount.is_zero() && used + amount > limit &&
        !is_left_to_dra(resource, node)) {
      return Rejection{"OutOf" + resource,
                       fmt::format("it requests {} of {}, and other pods request {} of the {} that "
                                   "are allocatable",
                                   amount.binary(), resource, used.binary(), limit.binary())};
    }
  }
  return std::nullopt;
}

Fit rejected_fit(const Rejection& rejection) {
  return {.verdict = FitVerdict::kRejected, .reason = rejection.reason, .message = rejection.cause};
}

Fit admitted_fit(const Pod& pod, const AdmissionNode& node, const PodAdmission& admission) {
  Fit fit{.verdict = FitVerdict::kAdmitted, .containers = admission.placed()};
  std::vector<std::string> remarks;
  if (asks_for_exclusive_cpus(pod) && !node.pins_cpus()) {
    fit.verdict = FitVerdict::kUnpinned;
    remarks.push_back(
        fmt::format("the kubelet pins no CPUs, since its cpuManagerPolicy is {}", node.cpu_policy));
  }
  if (admission.is_placement_open()) {
    remarks.emplace_back(
        "which NUMA nodes it gets depends on a policy option, a device plugin or unequal cores");
  }
  for (const auto& [resource, amount] : pod.scheduled_requests()) {
    if (is_left_to_dra(resource, node)) {
      remarks.push_back(
          fmt::format("DRA backs {}, so whether one is free is up to the scheduler", resource));
    }
  }
  if (!node.requested || node.allocatable.empty()) {
    remarks.emplace_back("the requests of the node's other pods were not counted");
  }
  fit.message = join(remarks, "; ");
  return fit;
}

}  // namespace

CpuSet Fit::numa_nodes() const {
  CpuSet nodes;
  for (const ContainerFit& container : containers) {
    nodes |= container.cpu_nodes | container.memory_nodes | container.device_nodes;
  }
  return nodes;
}

bool asks_for_exclusive_cpus(const Pod& pod) {
  return std::ranges::any_of(pod.containers, [&](const Container& container) {
    return exclusive_cpus_of(pod, container) > 0;
  });
}

Fit predict_fit(const Pod& pod, const AdmissionNode& node) {
  PodAdmission admission(pod, node);
  if (std::string why = beyond_the_model(pod, node, admission.numa_nodes()); !why.empty()) {
    return unknown_fit(std::move(why));
  }
  const auto rejection = admission.run();
  const auto devices =
      aligns_resources(node) ? unplaced_devices(pod, node) : std::vector<std::string>{};
  // Where an earlier container went can decide a later one's fate.
  const bool may_differ =
      (aligns_resources(node) && admission.is_placement_open() && pod.containers.size() > 1) ||
      (!devices.empty() && (!rejection || !admission.placed().empty() ||
                            rejection->reason == kUnexpectedAdmissionError));
  if (rejection && !may_differ) {
    return rejected_fit(*rejection);
  }
  if (const auto shortage = check_allocatable(pod, node)) {
    return rejected_fit(*shortage);
  }
  if (!may_differ) {
    return admitted_fit(pod, node, admission);
  }
  if (devices.empty()) {
    return unknown_fit(
        "it depends on where its first containers go, which a policy option, a device plugin or "
        "unequal cores decide");
  }
  const CpuSet nodes = Fit{.containers = admission.placed()}.numa_nodes();
  return unknown_fit(fmt::format(
      "the agent does not know the NUMA nodes of {}. Without that, {}", join(devices, ", "),
      rejection ? rejection->cause
                : "it would be admitted" + (nodes.empty() ? "" : " on NUMA node " + nodes.str())));
}

}  // namespace cpuwarden
