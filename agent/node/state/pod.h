// What the API promises about a pod: only the fields that checks use.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/kubernetes.h"
#include "agent/base/names.h"
#include "agent/base/quantity.h"

namespace cpuwarden {

inline constexpr std::string_view kEppAnnotation = "cpuwarden.dev/epp";
inline constexpr std::string_view kStallBudgetAnnotation = "cpuwarden.dev/max-stall";
inline constexpr std::string_view kWaitBudgetAnnotation = "cpuwarden.dev/max-wait";
inline constexpr std::string_view kMirrorAnnotation = "kubernetes.io/config.mirror";
inline constexpr std::string_view kAlteredProfileAnnotation = "PM-altered";
inline constexpr std::string_view kManagementAnnotation = "target.workload.openshift.io";
inline constexpr std::string_view kIrqAnnotation = "irq-load-balancing.crio.io";
inline constexpr std::string_view kQuotaAnnotation = "cpu-quota.crio.io";
inline constexpr std::string_view kLoadBalancingAnnotation = "cpu-load-balancing.crio.io";
inline constexpr std::string_view kSharedCpusAnnotation = "cpu-shared.crio.io";
inline constexpr std::string_view kGovernorAnnotation = "cpu-freq-governor.crio.io";
inline constexpr std::string_view kIdleStatesAnnotation = "cpu-c-states.crio.io";
inline constexpr std::string_view kNriPreserveAnnotation = "cpu.preserve.resource-policy.nri.io";
inline constexpr std::string_view kKoordinatorCpusAnnotation =
    "scheduling.koordinator.sh/resource-status";
inline constexpr std::string_view kKoordinatorBurstAnnotation = "koordinator.sh/cpuBurst";
inline constexpr std::string_view kKoordinatorClassLabel = "koordinator.sh/qosClass";
inline constexpr std::string_view kKoordinatorAppLabel = "koord-app";

// Annotations are the tenant's word; docs/privileges.md says how far each is believed. Each
// annotation also stands for the keys below it, such as KEY/CONTAINER.
inline constexpr auto kUsedAnnotations = std::to_array(
    {kEppAnnotation, kStallBudgetAnnotation, kWaitBudgetAnnotation, kAlteredProfileAnnotation,
     kManagementAnnotation, kIrqAnnotation, kQuotaAnnotation, kLoadBalancingAnnotation,
     kSharedCpusAnnotation, kGovernorAnnotation, kIdleStatesAnnotation, kNriPreserveAnnotation,
     kKoordinatorCpusAnnotation, kKoordinatorBurstAnnotation});
inline constexpr auto kUsedLabels = std::to_array({kKoordinatorClassLabel, kKoordinatorAppLabel});

enum class ContainerRole : std::uint8_t { kApp, kInit, kSidecar };
enum class ContainerState : std::uint8_t { kWaiting, kRunning, kSucceeded, kFailed };

struct Container {
  std::string name;
  ContainerRole role = ContainerRole::kApp;
  Resources requests;
  Resources limits;
  std::string id;  // of the container's latest instance, without the runtime's prefix
  ContainerState state = ContainerState::kWaiting;
  std::vector<std::string> claims;  // the names of its ResourceClaims

  bool operator==(const Container&) const = default;
};

struct Pod {
  std::string uid;      // as the kubelet knows it: for a mirror, the static pod's
  std::string api_uid;  // of the object itself
  PodName name;
  std::string workload;       // the name of its Deployment, CronJob or other controller; or its own
  std::string workload_kind;  // as kubectl takes it; empty unless its pods have a template to edit
  PodPhase phase = PodPhase::kPending;
  bool has_controller = false;
  bool deleting = false;
  bool guaranteed = false;
  bool kata = false;
  bool has_runtime_class = false;
  bool resizing = false;              // the pod's cgroups need not match its spec
  StringMap annotations;              // only the keys in kUsedAnnotations
  StringMap labels;                   // only the keys in kUsedLabels
  std::vector<Container> containers;  // init containers first, in order
  Resources pod_requests;             // spec.resources
  Resources pod_limits;
  Resources overhead;
  std::vector<std::string> addresses;

  [[nodiscard]] const Container* container(std::string_view container_name) const;
  // For looking up many containers.
  [[nodiscard]] std::map<std::string_view, const Container*> containers_by_name() const;
  [[nodiscard]] bool has_annotation_under(std::string_view parent) const;
  // CRI-O's annotation KEY/CONTAINER, or else the pod's KEY.
  [[nodiscard]] std::string crio_annotation(std::string_view key,
                                            std::string_view container_name) const;
  // By Kubernetes' own rule: the pod requests neither CPU nor memory.
  [[nodiscard]] bool is_best_effort() const;
  // What the containers ask for once the init containers are done.
  [[nodiscard]] Quantity steady_request(std::string_view resource) const;
  // What the scheduler sets aside for them, which may be an init container's peak.
  [[nodiscard]] Resources scheduled_requests() const;
  // The same sum over limits.
  [[nodiscard]] Resources scheduled_limits() const;
  bool operator==(const Pod&) const = default;
};

bool is_annotation_used(std::string_view key);
// An NRI policy's switch: KEY/container.NAME, or else KEY/pod, or else KEY.
bool is_nri_switch_on(const StringMap& annotations, std::string_view key,
                      std::string_view container);
// The name without what Kubernetes adds to that of a Deployment, a CronJob or a DaemonSet.
std::string without_generated_suffixes(std::string_view name);

// The kubelet gives a static pod a hash, where the API server gives a UUID.
bool is_static_uid(std::string_view uid);

}  // namespace cpuwarden
