// NUMA memory, as the kubelet's memory manager promises it and as the kernel has it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/time.h"
#include "agent/node/state/checksum.h"

namespace cpuwarden {

using Bytes = std::uint64_t;

inline constexpr std::string_view kMemory = "memory";

// "1536Mi".
std::string format_bytes(Bytes bytes);

// One page size under its three names: hugepages-64kB, 64KB and hugepages-64Ki.
struct PageSize {
  Bytes bytes = 0;

  static std::optional<PageSize> from_sysfs(std::string_view folder);
  static std::optional<PageSize> from_resource(std::string_view resource);
  [[nodiscard]] std::string cgroup_token() const;
  [[nodiscard]] std::string resource() const { return "hugepages-" + format_bytes(bytes); }
};

struct HugePages {
  Bytes total = 0;
  Bytes free = 0;
};

struct NumaMemory {
  Bytes total = 0;
  std::map<std::string, HugePages> hugepages;  // by resource name
};

struct MemoryTable {
  Bytes total = 0;
  Bytes system_reserved = 0;
  Bytes allocatable = 0;
  Bytes reserved = 0;  // for pods
  Bytes free = 0;
};

struct MemoryNode {
  std::int64_t assignments = 0;
  std::map<std::string, MemoryTable> tables;  // by resource name
  CpuSet cells;                               // the nodes that its blocks span
};

struct MemoryBlock {
  CpuSet nodes;
  std::string resource;
  Bytes size = 0;
};

struct PodMemory {
  std::map<std::string, std::vector<MemoryBlock>> containers;
  std::vector<MemoryBlock> pod_level;

  // A pod-level block stands for the containers' blocks.
  [[nodiscard]] std::vector<MemoryBlock> charged() const;
};

// memory_manager_state.
struct MemoryLedger {
  std::string policy;
  std::map<int, MemoryNode> nodes;
  std::map<std::string, PodMemory> pods;  // by UID
  Checksum checksum = Checksum::kGood;
  Duration age{};

  [[nodiscard]] bool pins() const { return policy == "Static"; }
  // Empty if the container has no entry.
  [[nodiscard]] CpuSet nodes_of(const std::string& pod_uid, const std::string& container) const;
  // How a block is split depends on history, so only sums over a group mean anything.
  [[nodiscard]] Bytes sum(const CpuSet& group, const std::string& resource,
                          Bytes MemoryTable::* field) const;
};

}  // namespace cpuwarden
