#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Reads EPP into the snapshot. On Intel that interrupts the CPU, so a pinned CPU is read only when
// there is a reason, and no CPU twice at the same time.
class EppReader {
 public:
  static constexpr Duration kAfterWriteInterval = 30s;
  static constexpr Duration kAfterWriteSpan = 10min;

  EppReader(HostPaths paths, std::optional<Duration> sweep_exclusive)
      : paths_(std::move(paths)), sweep_exclusive_(sweep_exclusive) {}

  // The CPUs that have not been read yet, or whose owner has changed since.
  [[nodiscard]] CpuSet with_new_owner(const Snapshot& snapshot) const;
  // The CPUs to read in an audit: those with a new owner, the unpinned ones, and the pinned ones
  // that are due.
  [[nodiscard]] CpuSet due_in_sweep(const Snapshot& snapshot) const;
  void read(const CpuSet& cpus, Snapshot& snapshot);

 private:
  struct Reading {
    Instant at;
    std::string owner;
    std::string error;
  };

  [[nodiscard]] bool needs_rereading(int cpu, const Snapshot& snapshot) const;

  HostPaths paths_;
  std::optional<Duration> sweep_exclusive_;
  std::map<int, Reading> readings_;
};

}  // namespace cpuwarden
