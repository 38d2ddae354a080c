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
  std::string cluster_queue;  // its own name, or the one that it leads to
  FlavorAmounts nominal;
  std::optional<FlavorAmounts> reserved;  // these two are unset until Kueue publishes them
  std::optional<FlavorAmounts> admitted;
};

// How the pods of a Workload can be told from others, if they do not name it.
enum class PodTrace : std::uint8_t {
  kByOwner,    // it is owned by them, or by their owner
  kByName,     // their names start with its owner's
  kNone,       // any pod of its namespace may be one
  kElsewhere,  // MultiKueue runs them in another cluster
};

// All is empty unless it reserves quota.
struct KueueWorkload {
  FlavorAmounts charges;
  SharedName cluster_queue;
  SharedName local_queue;
  std::vector<PodLink> owners;
  std::string pod_prefix;  // for kByName
  WallTime changed;        // when it was last reserved, admitted or evicted
  PodLink parent_uid = 0;  // its own, if it says that it is a parent of variants
  std::int32_t charged_pods = 0;
  bool has_reclaimed = false;  // it has given the quota of some pods back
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
  Resources reserved;  // its minResources, while it is Inqueue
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
