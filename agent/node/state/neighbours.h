// The ledgers of the other programs that hand out CPUs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "agent/base/cpu_set.h"
#include "agent/base/time.h"
#include "agent/node/state/checksum.h"

namespace cpuwarden {

inline constexpr std::string_view kDraCheckpointName = "dra_manager_state";
inline constexpr std::string_view kDraCpuDriver = "dra.cpu";

// A ResourceClaim that the kubelet has had the CPU driver prepare.
struct PreparedClaim {
  std::string name;
  std::set<std::string> pod_uids;
};

// dra_manager_state.
struct DraCheckpoint {
  std::map<std::string, PreparedClaim> cpu_claims;  // by UID
  Checksum checksum = Checksum::kGood;
};

// The DRA CPU driver's CDI files.
struct DraCpuLedger {
  std::map<std::string, CpuSet> claims;  // by UID
  Duration age{};                        // of the newest file
};

struct NriContainer {
  std::string pod_uid;  // empty if the cache no longer has its pod
  std::string name;
  CpuSet cpuset;     // what the policy last set
  CpuSet exclusive;  // only the topology-aware policy saves this
  bool is_guaranteed = true;
  bool has_shared_part = false;
  bool hides_hyperthreads = false;
  bool is_preserved = false;  // the policy leaves its cpuset alone
};

inline constexpr std::string_view kTopologyAwarePolicy = "topology-aware";
inline constexpr std::string_view kBalloonsPolicy = "balloons";

// The cache of an NRI resource policy.
struct NriLedger {
  std::string policy;
  std::map<std::string, NriContainer> containers;  // by id; only with tasks or a grant
  Duration age{};
};

// How koordlet treats a pod.
struct KoordinatorPod {
  CpuSet cpus;                  // by the pod's annotation; empty in a pool
  std::string ignored_because;  // set if the annotation is not one that the scheduler would write
  bool has_had_cpus = false;    // koordlet was seen to confine the pod to them
  bool is_batch = false;
  bool has_batch_quota = false;
  bool excludes_batch = false;
  bool is_in_pool = false;  // koordlet picks the pod's pool even under the static policy
  bool may_burst = false;
};

using KoordinatorLedger = std::map<std::string, KoordinatorPod>;  // by UID

}  // namespace cpuwarden
