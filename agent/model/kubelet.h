// What the kubelet's files promise.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "agent/model/checksum.h"
#include "agent/model/cpu_set.h"
#include "agent/model/time.h"

namespace cpuwarden {

inline constexpr std::string_view kCpuCheckpointName = "cpu_manager_state";
inline constexpr std::string_view kMemoryCheckpointName = "memory_manager_state";

struct KubeletProcess {
  bool is_running = true;
  WallTime started;
};

struct PodCpus {
  std::map<std::string, CpuSet> containers;
  CpuSet pod_level;

  [[nodiscard]] CpuSet all() const;
  bool operator==(const PodCpus&) const = default;
};

// cpu_manager_state.
struct CpuLedger {
  std::string policy;
  CpuSet default_set;
  std::map<std::string, PodCpus> pods;  // by UID
  Checksum checksum = Checksum::kGood;
  Duration age{};  // since the file was last written

  // Under any other policy the kubelet sets no cpuset, and the sets above mean nothing.
  [[nodiscard]] bool pins() const { return policy == "static"; }
  [[nodiscard]] bool says_the_same(const CpuLedger& other) const {
    return policy == other.policy && default_set == other.default_set && pods == other.pods &&
           checksum == other.checksum;
  }
  [[nodiscard]] CpuSet assigned() const;
  [[nodiscard]] const CpuSet* entry(const std::string& pod_uid, const std::string& container) const;
};

struct DeviceId {
  std::string resource;
  std::string id;

  auto operator<=>(const DeviceId&) const = default;
};

// The UIDs that hold each device.
using DeviceLedger = std::map<DeviceId, std::set<std::string>>;

}  // namespace cpuwarden
