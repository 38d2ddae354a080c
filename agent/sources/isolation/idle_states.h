#pragma once

#include <map>

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Finds the exclusive CPUs that enter an idle state whose exit takes longer than their pod's
// budget.
class IdleStateReader {
 public:
  IdleStateReader(HostPaths paths, bool is_copy) : paths_(std::move(paths)), is_copy_(is_copy) {}

  std::map<int, DeepIdle> read(const CpuState& state);
  [[nodiscard]] bool needs_second_reading() const { return needs_second_reading_; }

 private:
  struct Usage {
    std::uint64_t count = 0;
    Instant counts_until;
  };

  bool is_entered(const std::string& folder, const std::map<std::string, Usage>& earlier,
                  Instant now);

  HostPaths paths_;
  bool is_copy_;
  bool needs_second_reading_ = false;
  std::map<std::string, Usage> usage_;  // by the state's folder
};

}  // namespace cpuwarden
