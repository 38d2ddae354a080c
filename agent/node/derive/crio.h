// What CRI-O does for a pinned container on account of its pod's annotations.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// An annotation alone is only the tenant's word. It counts for a container that CRI-O runs right
// now, on CPUs from the kubelet.
struct CrioContainer {
  const Pod& pod;
  std::string name;
  const CpuSet& exclusive;
  CpuSet cpus;  // with the shared CPUs that it may have been given

  [[nodiscard]] bool has_shared_cpus() const;
  // CRI-O keeps these promises only under a runtime class that allows them.
  [[nodiscard]] bool disables(std::string_view annotation) const;
};

std::vector<CrioContainer> crio_containers(const CpuState& state, const std::string& pod_uid);
std::vector<CrioContainer> crio_containers(const CpuState& state);
std::optional<CrioContainer> crio_container(const CpuState& state, const std::string& pod_uid,
                                            const std::string& name);

}  // namespace cpuwarden
