// The files of the DRA CPU driver and the NRI policies, as their source code writes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/base/cpu_set.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {

using CpusByPod = std::map<std::string, CpuSet>;  // by name

// The kubelet's config and checkpoint under policy none, with CPU 0 reserved.
void use_policy_none(const Scratch& node);

// A pod's claim is named POD-cpus.
std::string cdi_path(const std::string& pod);
std::string cdi_spec(const std::string& pod, const CpuSet& cpus);
inline constexpr const char* kDraCheckpointPath = "var/lib/kubelet/dra_manager_state";
std::string dra_checkpoint(const CpusByPod& claims, std::string_view version = "v1");

struct NriPod {
  std::string name;
  CpuSet cpuset;
  CpuSet exclusive;
  int shared_millis = 0;
  std::string annotation;  // the key of one that is "true"
  std::string qos = "Guaranteed";
};

inline constexpr const char* kNriCachePath = "var/lib/nri-resource-policy/cache";
// Each pod has the container `app`, with a secret in its env.
std::string nri_cache(std::string_view policy, const std::vector<NriPod>& pods);

}  // namespace cpuwarden::test
