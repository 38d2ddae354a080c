#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "agent/model/cgroup.h"
#include "agent/model/cni.h"
#include "agent/model/history.h"
#include "agent/model/intrusion.h"
#include "agent/model/kubelet.h"
#include "agent/model/kubelet_config.h"
#include "agent/model/machine.h"
#include "agent/model/memory.h"
#include "agent/model/names.h"
#include "agent/model/objects.h"
#include "agent/model/ownership.h"
#include "agent/model/settings.h"
#include "agent/model/source.h"
#include "agent/model/wanted_epp.h"
#include "agent/model/writes.h"

namespace cpuwarden {

// How much an audit reads afresh. A light one is for a node at rest: it trusts the events for which
// cgroups there are, and keeps the last full one's addresses and unpinned pods' quotas and limits.
enum class Depth : std::uint8_t { kFull, kLight };

// One node at one moment: all that a check or a correction may look at. A part whose source is
// in error keeps its last good value, which is fit to show but not to judge by.
struct Snapshot {
  Now now;
  Depth depth = Depth::kFull;
  Settings settings;
  Sources sources;
  Host host;
  Names names;

  // Promised.
  KubeletConfig kubelet_config;       // what the kubelet runs with
  KubeletConfig next_kubelet_config;  // what it would start with
  CpuLedger cpu_ledger;
  MemoryLedger memory_ledger;
  DeviceLedger device_ledger;
  std::map<Source, std::string> malformed;  // the checkpoints that are, and how
  Cni cni;
  Objects objects;
  bool objects_are_live = false;
  std::optional<Instant> objects_confirmed_at;  // the API had no newer ones at this time
  std::vector<SavedTuning> crio_saved;

  // Enforced.
  Topology topology;
  CpuIdentity cpu_identity;
  std::map<int, NumaMemory> numa_memory;
  PodCgroups cgroups;
  std::optional<std::uint64_t> dying_cgroups;
  std::map<int, CpuFreq> cpufreq;
  std::map<int, CpuTuning> tuning;  // only where a power manager or CRI-O may have left some

  // Observed.
  KubeletProcess kubelet;
  std::vector<Intrusion> intrusions;
  CpuSet unwatched;  // exclusive, but their owner found no room in the BPF maps
  std::map<int, CpuInterrupts> interrupts;  // on exclusive CPUs
  Writes writes;

  // Filled by derive().
  History history;
  Ownership ownership;
  std::map<int, WantedEpp> wanted_epp;
};

// Call after reading anything. Calling it again changes nothing.
void derive(Snapshot& snapshot);

// The grace, stretched to three of the kubelet's reconcile periods, or of the default one.
Duration kubelet_grace(const Snapshot& snapshot);

// Whether this audit reads all of the pod's cgroup files.
bool is_read_in_full(const Snapshot& snapshot, const std::string& uid);

// Null unless the pod source is in order and has it.
const Pod* pod_spec(const Snapshot& snapshot, const std::string& uid);

}  // namespace cpuwarden
