// One node at one moment, in parts. A check takes only the parts that it reads.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "agent/base/lookup.h"
#include "agent/base/names.h"
#include "agent/findings/settings.h"
#include "agent/findings/source.h"
#include "agent/node/state/cgroup.h"
#include "agent/node/state/claims.h"
#include "agent/node/state/cni.h"
#include "agent/node/state/contest.h"
#include "agent/node/state/counter_trends.h"
#include "agent/node/state/epp.h"
#include "agent/node/state/history.h"
#include "agent/node/state/intrusion.h"
#include "agent/node/state/isolation.h"
#include "agent/node/state/kubelet.h"
#include "agent/node/state/kubelet_config.h"
#include "agent/node/state/machine.h"
#include "agent/node/state/memory.h"
#include "agent/node/state/neighbours.h"
#include "agent/node/state/objects.h"
#include "agent/node/state/ownership.h"
#include "agent/node/state/stall.h"
#include "agent/node/state/writes.h"

namespace cpuwarden {

// How much an audit reads again. All but a full one trust events for the list of cgroups, and keep
// what they know of the pods that have not changed.
enum class Depth : std::uint8_t {
  kFull,
  kLight,  // the machine, the ledgers, written cpusets, and the pods that hold CPUs or have changed
  kChanges,  // only the pods that have changed
};

struct AuditContext {
  Now now;
  Depth depth = Depth::kFull;
  std::set<std::string> reread_pods;  // by UID: those that have changed, or may have
  bool has_all_pods = true;           // otherwise the pods that can have no finding are left out
  bool needs_all_pods = false;        // a detail has changed that can't be checked without them
  bool is_routine = false;  // a full audit that only the clock calls for; no finding opens in it
  Settings settings;
  Duration effective_grace{};  // derived: at least three of the kubelet's reconcile periods
  Sources sources;
  Host host;
};

// Which pods there are, by the kernel and by the API.
struct PodState : AuditContext {
  Names names;
  PodCgroups cgroups;
  // In an audit of a node with a flood of them, most empty orphans are only here.
  std::vector<EmptyOrphan> more_orphans;
  Objects objects;
  bool objects_are_live = false;
  std::optional<Instant> objects_confirmed_at;  // the API had no newer ones at this time
  Writes writes;
  History history;  // derived
};

// The pods, and which CPUs they hold.
struct CpuState : PodState {
  Topology topology;
  CpuClaims claims;     // derived
  Ownership ownership;  // derived
};

struct KubeletState {
  KubeletProcess kubelet_process;
  KubeletConfig kubelet_config;       // what the kubelet runs with
  KubeletConfig next_kubelet_config;  // what it would start with
  CpuLedger cpu_ledger;
  std::map<Source, std::string>
      malformed;  // what is wrong with each checkpoint that can't be loaded
};

struct NeighbourState {
  DraCheckpoint dra_checkpoint;
  DraCpuLedger dra_ledger;
  NriLedger nri_ledger;
  KoordinatorLedger koordinator_ledger;
  Instant koordlet_expected_until;
};

struct MemoryState {
  MemoryLedger memory_ledger;
  std::map<int, NumaMemory> numa_memory;
};

struct EppState {
  std::map<int, CpuFreq> cpufreq;
  std::map<int, WantedEpp> wanted_epp;  // derived
  std::map<int, EppHistory> epp_history;
};

struct IntrusionState {
  std::vector<Intrusion> intrusions;
  CpuSet unwatched;  // exclusive CPUs whose owner found no room in the BPF maps
};

struct CounterState {
  std::map<int, CpuInterrupts> interrupts;  // on exclusive CPUs
  std::optional<std::uint64_t> dying_cgroups;
  CounterTrends counter_trends;
};

struct TuningState {
  std::map<int, CpuTuning> tuning;  // only of CPUs that a power manager or CRI-O may have tuned
  std::vector<SavedTuning> crio_saved;
  bool has_dynamic_epp = false;  // looked up only while some EPP is wrong
};

struct NetworkState {
  Cni cni;
};

struct DeviceState {
  DeviceLedger device_ledger;
};

struct CpuModelState {
  CpuIdentity cpu_identity;
};

// The parts that the audit worker reads. No correction waits for them.
struct NodeDetails : CounterState,
                     TuningState,
                     NetworkState,
                     DeviceState,
                     CpuModelState,
                     IsolationState {};

// A part whose source is in error keeps its last good value. That value may be shown, but checks
// and corrections must not rely on it.
struct Snapshot : CpuState,
                  KubeletState,
                  NeighbourState,
                  MemoryState,
                  EppState,
                  ContestState,
                  IntrusionState,
                  StallState,
                  NodeDetails {};

// Calls a function whose parameters are parts of a Snapshot.
template <typename Returned, typename... Parts>
Returned call_with_parts(Returned (*function)(const Parts&...), const Snapshot& snapshot) {
  return function(static_cast<const Parts&>(snapshot)...);
}

// Whether this audit reads all of the pod's cgroup files.
inline bool is_read_in_full(const CpuState& state, const std::string& uid) {
  return state.depth == Depth::kFull || state.reread_pods.contains(uid) ||
         (state.depth == Depth::kLight && state.claims.pods.contains(uid));
}

// OpenShift's annotation means nothing on a node without workload partitioning.
inline bool may_be_a_management_pod(const Pod& pod, const KubeletConfig& config) {
  return config.workload_pinning.may_be(true) && pod.has_annotation_under(kManagementAnnotation);
}

// Null unless the API's pods could be read, and this one is among them.
inline const Pod* pod_spec(const PodState& state, const std::string& uid) {
  return state.sources.ok(Source::kPods) ? find_in(state.objects.pods, uid) : nullptr;
}

}  // namespace cpuwarden
