#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// What one reading of /proc/interrupts leaves for the next.
struct InterruptCounts {
  std::vector<int> cpus;
  // By the row's label, with one count for each of those CPUs. The kernel's counts have 32 bits.
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> rows;
  // By CPU and type. These only grow, though the kernel's counts wrap and its rows go.
  std::map<int, std::map<std::string, std::uint64_t>> totals;
};

// Interrupts run inside whatever task they hit, so context switches don't show them.
class InterruptReader {
 public:
  // For each CPU. Those that fired most since the last reading are named.
  static constexpr std::size_t kMostDevices = 16;

  explicit InterruptReader(HostPaths paths) : paths_(std::move(paths)) {}

  Result<std::map<int, CpuInterrupts>> read(const CpuSet& cpus);

 private:
  HostPaths paths_;
  InterruptCounts last_;
};

}  // namespace cpuwarden
