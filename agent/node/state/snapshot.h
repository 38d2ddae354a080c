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
#include "agent/node/state/affinity.h"
#include "agent/node/state/cgroup.h"
#include "agent/node/state/claims.h"
#include "agent/node/state/cni.h"
#include "agent/node/state/contest.h"
#include "agent/node/state/counter_trends.h"
#include "agent/node/state/epp.h"
#include "agent/node/state/intrusion.h"
#include "agent/node/state/isolation.h"
#include "agent/node/state/kubelet.h"
#include "agent/node/state/kubelet_config.h"
#include "agent/node/state/lifetimes.h"
#include "agent/node/state/machine.h"
#include "agent/node/state/memory.h"
#include "agent/node/state/neighbours.h"
#include "agent/node/state/objects.h"
#include "agent/node/state/ownership.h"
#include "agent/node/state/stall.h"
#include "agent/node/state/wait.h"
#include "agent/node/state/writes.h"

namespace cpuwarden {

struct AuditContext {
  Now now;
  Settings settings;
  Duration effective_grace{};  // derived: at least three of the kubelet's reconcile periods
  Sources sources;
  Host host;
  Instant reread_at;  // values that are rarely read must be no older than this
};

// Which pods there are, by the kernel and by the API.
struct PodState : AuditContext {
  Names names;
  PodCgroups cgroups;
  Objects objects;
  bool objects_are_live = false;
  std::optional<Instant> objects_confirmed_at;  // the API had no newer ones at this time
  Writes writes;
  Lifetimes lifetimes;  // derived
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
  KubeletConfig next_kubelet_config;  // what the kubelet would start with
  int next_minor = 0;                 // of the release that would start; zero for the same one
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

// The only parts that a corrector may change: what it has written, and what became of that.
struct WriteState : EppState, ContestState {};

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
  std::vector<DeviceGrant> device_grants;
  std::set<DeviceId> registered_devices;  // the healthy ones
  Known<DeviceNodes> device_nodes;        // of those, as their plugins have told the kubelet
};

// allocated_pods_state and actuated_pods_state, by name. Only those with a fault are listed.
struct ResourceFileState {
  std::map<std::string, std::string> damaged_files;
  std::map<std::string, std::string> unread_files;
};

struct NumaUseState {
  // Each container's CPU time in the last minutes, by NUMA node. Empty on a machine that has one.
  std::map<std::pair<PodName, std::string>, std::map<int, Duration>> numa_use;
};

struct CpuModelState {
  CpuIdentity cpu_identity;
};

// The parts that only audits read.
struct NodeDetails : CounterState,
                     TuningState,
                     NetworkState,
                     DeviceState,
                     ResourceFileState,
                     CpuModelState,
                     IsolationState {};

// A part whose source is in error keeps its last good value. That value may be shown, but checks
// and corrections must not rely on it.
struct Snapshot : CpuState,
                  KubeletState,
                  NeighbourState,
                  MemoryState,
                  WriteState,
                  IntrusionState,
                  StallState,
                  WaitState,
                  AffinityState,
                  NumaUseState,
                  NodeDetails {};

// Calls a function whose parameters are parts of a Snapshot.
template <typename Returned, typename... Parts>
Returned call_with_parts(Returned (*function)(const Parts&...), const Snapshot& snapshot) {
  return function(static_cast<const Parts&>(snapshot)...);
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
