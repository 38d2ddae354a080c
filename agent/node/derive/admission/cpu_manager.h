// The kubelet's static CPU policy, for the containers of one pod in turn.
#pragma once

#include <optional>
#include "agent/node/derive/admission/cpu_packing.h"
#include "agent/node/derive/admission/rejection.h"
#include "agent/node/derive/admission/topology_hints.h"
#include "agent/node/state/pod.h"

namespace cpuwarden {

class CpuManager {
 public:
  // The machine must outlive it.
  CpuManager(const CpuPlaces& machine, const CpuSet& free, const CpuSet& reserved,
             bool whole_cores_only);

  [[nodiscard]] TopologyHints hints(int count) const;
  // The kubelet asks this also of a container that has its CPUs already.
  [[nodiscard]] std::optional<Rejection> check_whole_cores(int count, bool counts_free_ones) const;
  Allocated<CpuSet> allocate(int count, ContainerRole role, NumaMask affinity);

  [[nodiscard]] NumaMask nodes() const { return nodes_of(all_); }
  [[nodiscard]] NumaMask nodes_of(const CpuSet& cpus) const;
  [[nodiscard]] int available_on(NumaMask mask) const;
  // The CPUs of the pod's init containers. Later containers' hints must include their nodes.
  [[nodiscard]] const CpuSet& reusable() const { return reusable_; }
  [[nodiscard]] bool has_equal_cores() const { return has_equal_cores_; }

 private:
  [[nodiscard]] CpuSet cpus_on(NumaMask mask) const;

  const CpuPlaces* machine_;
  std::map<int, CpuSet> by_node_;
  CpuSet all_;
  CpuSet free_;
  CpuSet reusable_;
  CpuSet reserved_cores_;
  int threads_per_core_ = 1;
  bool has_equal_cores_ = true;
  bool whole_cores_only_;
};

}  // namespace cpuwarden
