// Whether a node's kubelet would admit a pod, and where it would put it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/node/derive/admission/cpu_packing.h"
#include "agent/node/state/pod.h"
#include "agent/report/admission.h"

namespace cpuwarden {

struct AdmissionNode : AdmissionState {
  CpuPlaces cpus;
  Resources allocatable;                // of the Node object; empty if that is not known
  std::set<std::string> dra_resources;  // the extended resources that a DeviceClass stands for
};

enum class FitVerdict : std::uint8_t {
  kAdmitted,
  kUnpinned,  // admitted, without the exclusive CPUs that it asks for
  kRejected,
  kUnknown,
};

inline std::string_view name_of(FitVerdict verdict) {
  return std::to_array<std::string_view>({"admitted", "unpinned", "rejected", "unknown"})
      .at(std::to_underlying(verdict));
}

// A set is empty if the container gets none, or if a policy option leaves open which it gets.
struct ContainerFit {
  std::string name;
  CpuSet cpus;
  CpuSet cpu_nodes;
  CpuSet memory_nodes;
  CpuSet device_nodes;
};

struct Fit {
  FitVerdict verdict = FitVerdict::kUnknown;
  std::string reason;  // of a rejection, as the pod's status would have it
  std::string message;
  std::vector<ContainerFit> containers;

  [[nodiscard]] CpuSet numa_nodes() const;
};

// Whether the static policy would give some container CPUs of its own.
bool asks_for_exclusive_cpus(const Pod& pod);
Fit predict_fit(const Pod& pod, const AdmissionNode& node);

}  // namespace cpuwarden
