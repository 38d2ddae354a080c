#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "agent/base/time.h"
#include "bpf/contract.h"

namespace cpuwarden {

// Tells which tickless CPUs go on ticking, and why.
class TickWatch {
 public:
  void read(std::span<const cw_bank> banks, Instant now);
  [[nodiscard]] const std::map<int, std::string>& blockers() const { return blockers_; }

 private:
  Instant read_at_;
  std::vector<std::uint32_t> counts_;
  std::map<int, std::string> blockers_;
};

}  // namespace cpuwarden
