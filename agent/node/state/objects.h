// The API objects that concern one node.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/source_status.h"
#include "agent/base/time.h"
#include "agent/node/state/pod.h"

namespace cpuwarden {

inline constexpr std::string_view kNormalizationAnnotation =
    "node.koordinator.sh/cpu-normalization-ratio";

struct NodeObject {
  std::string uid;
  std::string boot_id;
  int kubelet_minor = 0;  // 34 for v1.34.3; zero if the Node does not say
  StringMap labels;
  bool labels_frozen = false;    // KubeVirt's labeller was told to skip the node
  double cpu_normalization = 1;  // koordlet divides the quota of unpinned pods by it

  bool operator==(const NodeObject&) const = default;
};

// A limit of a power profile. With neither part set, it asks for nothing that we know of.
struct FrequencyLimit {
  std::optional<double> share;  // added to that share of the range, or to zero without one
  long offset_khz = 0;          // from there, or from zero

  bool operator==(const FrequencyLimit&) const = default;
};

inline constexpr std::string_view kClusterPowerManager = "power.cluster-power-manager.github.io";

struct PowerProfile {
  ObjectRef ref;
  std::string spec_name;
  std::string epp;  // empty if the profile leaves EPP alone
  std::string governor;
  FrequencyLimit min;
  FrequencyLimit max;

  bool operator==(const PowerProfile&) const = default;
};

struct ReservedPool {
  CpuSet cpus;
  std::string profile;  // may be empty

  bool operator==(const ReservedPool&) const = default;
};

// One pool of a power manager, in whichever dialect it was written.
struct PowerWorkload {
  ObjectRef ref;
  std::string profile;

  // An exclusive pool lists its CPUs.
  CpuSet cpus;
  std::string cpus_pointer;  // a JSON pointer to that list; empty if it must not be edited

  // The shared pool has every CPU that is neither reserved nor in an exclusive pool.
  bool shared = false;
  StringMap node_selector;
  std::vector<ReservedPool> reserved;

  bool operator==(const PowerWorkload&) const = default;
};

struct Objects {
  std::optional<NodeObject> node;
  std::map<std::string, Pod> pods;  // by the kubelet's UID
  std::vector<PowerProfile> profiles;
  std::vector<PowerWorkload> workloads;

  bool operator==(const Objects&) const = default;
};

// Of the pods that have not finished, with their number as `pods`.
Resources sum_of_requests(const Objects& objects);

// Objects, and how far they can be trusted.
struct ObjectView {
  Objects objects;
  SourceStatus pods;
  SourceStatus power;
  bool live = false;                    // from the API server, not from files
  std::optional<Instant> confirmed_at;  // the API had no newer objects at this time

  bool operator==(const ObjectView&) const = default;
};

inline constexpr std::string_view kRealtimeLabel = "kubevirt.io/realtime";

// Whether KubeVirt's labeller makes a claim about the CPU with this Node label.
inline bool is_kubevirt_label(std::string_view key) {
  return key.substr(0, key.find('/')).ends_with(".node.kubevirt.io") || key == kRealtimeLabel ||
         key.starts_with("feature.node.kubernetes.io/cpu-feature-");
}

// What is new since the last update. The view has everything but the pods.
struct ObjectUpdate {
  ObjectView view;
  std::map<std::string, std::optional<Pod>> pods;  // by UID; unset for a pod that has gone
};

}  // namespace cpuwarden
