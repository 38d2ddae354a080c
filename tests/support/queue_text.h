// The objects of Kueue, Volcano, Whereabouts and DRA, as one-line YAML documents.
#pragma once

#include <fmt/core.h>
#include <map>
#include <string>
#include <vector>

namespace cpuwarden::test {

inline constexpr std::string_view kLongAgo = "2020-01-01T00:00:00Z";

inline std::string flavor_totals(int cpus) {
  return fmt::format("[{{name: spot, resources: [{{name: cpu, total: '{}'}}]}}]", cpus);
}

inline std::string cluster_queue(int reserved, int admitted, std::string_view version = "v1beta2") {
  return fmt::format(
      "---\n{{apiVersion: kueue.x-k8s.io/{}, kind: ClusterQueue, metadata: {{name: main}}, spec: "
      "{{resourceGroups: [{{flavors: [{{name: spot, resources: [{{name: cpu, nominalQuota: "
      "'99'}}]}}]}}]}}, status: {{flavorsReservation: {}, flavorsUsage: {}}}}}\n",
      version, flavor_totals(reserved), flavor_totals(admitted));
}

inline std::string local_queue(int reserved, int admitted, std::string_view version = "v1beta2") {
  return fmt::format(
      "---\n{{apiVersion: kueue.x-k8s.io/{}, kind: LocalQueue, metadata: {{name: local, namespace: "
      "default}}, spec: {{clusterQueue: main}}, status: {{flavorsReservation: {}, {}: {}}}}}\n",
      version, flavor_totals(reserved), version == "v1beta1" ? "flavorUsage" : "flavorsUsage",
      flavor_totals(admitted));
}

// Four pods in the LocalQueue `local`. `metadata`, `spec` and `status` are more YAML for those
// maps.
struct WorkloadText {
  std::string name = "train";
  std::string cpus = "8";
  std::vector<std::string> conditions = {"QuotaReserved", "Admitted"};
  std::string changed{kLongAgo};
  std::string metadata;
  std::string spec;
  std::string status;
  std::string version = "v1beta2";

  [[nodiscard]] std::string str() const {
    std::string list;
    for (const std::string& type : conditions) {
      list +=
          fmt::format("{{type: {}, status: 'True', lastTransitionTime: '{}'}}, ", type, changed);
    }
    return fmt::format(
        "---\n{{apiVersion: kueue.x-k8s.io/{}, kind: Workload, metadata: {{name: {}, namespace: "
        "default, {}}}, spec: {{queueName: local, podSets: [{{name: main, count: 4}}], {}}}, "
        "status: {{conditions: [{}], admission: {{clusterQueue: main, podSetAssignments: [{{name: "
        "main, flavors: {{cpu: spot}}, resourceUsage: {{cpu: '{}'}}}}]}}, {}}}}}\n",
        version, name, metadata, spec, list, cpus, status);
  }
};

// It asks for two CPUs.
inline std::string batch_pod(const std::string& name, const std::string& metadata = "",
                             const std::string& phase = "Running",
                             const std::string& spec = "nodeName: paged") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: default, {}}}, spec: "
      "{{containers: [{{name: c, image: none, resources: {{requests: {{cpu: 2}}}}}}], {}}}, "
      "status: {{phase: {}}}}}\n",
      name, metadata, spec, phase);
}

inline std::string of_workload(const std::string& name) {
  return fmt::format("annotations: {{kueue.x-k8s.io/workload: {}}}", name);
}
inline std::string of_pod_group(const std::string& name) {
  return fmt::format("annotations: {{scheduling.k8s.io/group-name: {}}}", name);
}

inline std::string volcano_queue(const std::string& name, int cpus,
                                 const std::string& parent = "") {
  return fmt::format(
      "---\n{{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {{name: {}}}, "
      "spec: {{parent: '{}'}}, status: {{allocated: {{cpu: '{}'}}}}}}\n",
      name, parent, cpus);
}

inline std::string pod_group(const std::string& name, const std::string& phase,
                             const std::string& queue = "batch") {
  return fmt::format(
      "---\n{{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {{name: {}, "
      "namespace: default}}, spec: {{queue: {}, minResources: {{cpu: '2'}}}}, status: {{phase: "
      "{}}}}}\n",
      name, queue, phase);
}

// The pods are by their addresses' offsets.
inline std::string address_pool(const std::map<int, std::string>& pods,
                                const std::string& range = "192.0.2.0/24") {
  std::string allocations;
  for (const auto& [offset, pod] : pods) {
    allocations += fmt::format("'{}': {{id: a, podref: default/{}, ifname: net1}}, ", offset, pod);
  }
  return fmt::format(
      "---\n{{apiVersion: whereabouts.cni.cncf.io/v1alpha1, kind: IPPool, metadata: {{name: data, "
      "namespace: default}}, spec: {{range: '{}', allocations: {{{}}}}}}}\n",
      range, allocations);
}

// `request` is the YAML of its one request, after the name.
inline std::string resource_claim(const std::string& name, const std::string& request,
                                  const std::string& metadata = "") {
  return fmt::format(
      "---\n{{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {{name: {}, "
      "namespace: default, {}}}, spec: {{devices: {{requests: [{{name: r, {}}}]}}}}}}\n",
      name, metadata, request);
}

}  // namespace cpuwarden::test
