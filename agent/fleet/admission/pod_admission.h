// One pod's way through the topology, device, CPU and memory managers.
#pragma once

#include <optional>

#include "agent/fleet/admission/device_manager.h"
#include "agent/fleet/admission/fit.h"
#include "agent/fleet/admission/memory_manager.h"
#include "agent/node/derive/admission/cpu_manager.h"

namespace cpuwarden {

// The number that the static policy would give it, or zero.
int exclusive_cpus_of(const Pod& pod, const Container& container);

class PodAdmission {
 public:
  // The pod and the node must outlive the admission.
  PodAdmission(const Pod& pod, const AdmissionNode& node);

  [[nodiscard]] NumaMask numa_nodes() const { return cpus_.nodes() | memory_.nodes(); }
  // An admission runs once. Unset if every container got its request.
  std::optional<Rejection> run();
  // The containers that were placed, in order.
  [[nodiscard]] const std::vector<ContainerFit>& placed() const { return placed_; }
  // True if a policy option or a device plugin might have put one of those on other NUMA nodes.
  [[nodiscard]] bool is_placement_open() const { return is_placement_open_; }

 private:
  // What the managers of this node would hand out.
  struct Demand {
    std::string subject;
    int cpus = 0;
    MemoryRequest memory;
    DeviceRequest devices;
  };

  [[nodiscard]] Demand demand_of(const Container& container) const;
  [[nodiscard]] Demand demand_of_pod() const;
  [[nodiscard]] Allocated<TopologyHint> align(const Demand& demand) const;
  Allocated<ContainerFit> allocate(const Container& container, TopologyHint hint);
  [[nodiscard]] std::string why_unaligned(const std::vector<TopologyHints>& resources) const;
  [[nodiscard]] std::string free_on(int node, const Demand& demand) const;
  [[nodiscard]] std::unexpected<Rejection> explained(Rejection rejection,
                                                     const Demand& demand) const;

  const Pod& pod_;
  const AdmissionNode& node_;
  CpuManager cpus_;
  MemoryManager memory_;
  DeviceManager devices_;
  std::vector<ContainerFit> placed_;
  bool is_placement_open_ = false;
};

}  // namespace cpuwarden
