// The objects of DRA, Kueue, Volcano and Whereabouts, cut down to what the checks read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/base/quantity.h"
#include "agent/base/text.h"
#include "agent/base/time.h"
#include "agent/cluster/state/shared_name.h"

namespace cpuwarden {

// A hash of a UID or a name that ties pods to another object. Zero for none.
using PodLink = std::uint64_t;

inline PodLink link_to(std::string_view text) { return text.empty() ? 0 : fnv1a_64(text); }
// An owner is in its dependent's namespace, so no tenant can tie a pod to another tenant's object.
inline PodLink link_to_uid(const std::string& ns, const std::string& uid) {
  return uid.empty() ? 0 : link_to(ns + " " + uid);
}

// A ResourceClaim.
struct DeviceClaim {
  std::vector<std::pair<SharedName, std::int64_t>> devices;  // the most that it can get, by class
  std::string made_for;  // the key of the pod whose extended resources it stands for, if any
};

struct FlavorAmount {
  SharedName flavor;
  SharedName resource;
  Quantity amount;
};

using FlavorAmounts = std::vector<FlavorAmount>;

// A ClusterQueue or a LocalQueue.
struct KueueQueue {
  std::string cluster_queue;  // a ClusterQueue's own name, or a LocalQueue's target
  FlavorAmounts nominal;
  std::optional<FlavorAmounts> reserved;  // both sums are unset until Kueue publishes them
  std::optional<FlavorAmounts> admitted;
};

// How the pods of a Workload can be told from others, if they do not name it.
enum class PodTrace : std::uint8_t {
  kByOwner,    // the Workload is owned by the pods, or by their owner
  kByName,     // the pods' names start with the name of the Workload's owner
  kNone,       // any pod of its namespace may be one
  kElsewhere,  // MultiKueue runs the pods in another cluster
};

// Every field is empty unless the Workload reserves quota.
struct KueueWorkload {
  FlavorAmounts charges;
  SharedName cluster_queue;
  SharedName local_queue;
  std::vector<PodLink> owners;
  std::string pod_prefix;  // for kByName
  WallTime changed;        // the last reservation, admission or eviction
  PodLink parent_uid = 0;  // the Workload's own UID, if it is a parent of variants
  std::int32_t charged_pods = 0;
  bool has_reclaimed = false;  // the Workload has given the quota of some pods back
  bool is_elastic = false;
  PodTrace trace = PodTrace::kByOwner;
  bool is_admitted = false;
  bool is_evicted = false;
  bool awaits_check = false;
};

struct VolcanoQueue {
  std::string parent;
  Resources allocated;
  Resources capability;
};

struct PodGroup {
  SharedName queue;
  Resources reserved;  // minResources, while the PodGroup is Inqueue
  WallTime created;
};

// An IPPool of Whereabouts.
struct AddressPool {
  struct Allocation {
    std::string address;
    std::string pod;  // NAMESPACE/NAME
  };

  std::string range;
  std::vector<Allocation> allocations;
};

}  // namespace cpuwarden
