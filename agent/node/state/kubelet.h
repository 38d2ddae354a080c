// What the kubelet's files promise.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "agent/base/cpu_set.h"
#include "agent/base/time.h"
#include "agent/node/state/checksum.h"
#include "agent/node/state/claims.h"
#include "agent/node/state/devices.h"

namespace cpuwarden {

inline constexpr std::string_view kCpuCheckpointName = "cpu_manager_state";
inline constexpr std::string_view kMemoryCheckpointName = "memory_manager_state";

struct KubeletProcess {
  bool is_running = true;
  WallTime started;
};

// cpu_manager_state.
struct CpuLedger {
  std::string policy;
  CpuSet default_set;
  std::map<std::string, PodCpus> pods;  // by UID
  Checksum checksum = Checksum::kGood;
  bool has_format_of_137 = false;
  Duration age{};  // since the file was last written

  // Under any other policy the kubelet sets no cpuset, and the sets above mean nothing.
  [[nodiscard]] bool pins() const { return policy == "static"; }
  [[nodiscard]] CpuSet assigned() const { return all_cpus_of(pods); }
};

}  // namespace cpuwarden
