#pragma once

#include <map>

#include "agent/node/state/memory.h"

namespace cpuwarden {

// How much of a container's anonymous memory lies off its NUMA nodes.
struct Placement {
  static constexpr Bytes kMiB = Bytes{1} << 20U;

  Placement(const std::map<int, Bytes>& by_node, const CpuSet& home) {
    for (const auto& [node, bytes] : by_node) {
      total += bytes;
      away += home.contains(node) ? 0 : bytes;
    }
  }

  [[nodiscard]] bool is_remote() const { return away > 64 * kMiB && away > total / 10; }
  [[nodiscard]] Bytes away_mib() const { return away / kMiB; }
  [[nodiscard]] Bytes total_mib() const { return total / kMiB; }

  Bytes total = 0;
  Bytes away = 0;
};

}  // namespace cpuwarden
