#pragma once

#include <string>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// One of the host's settings, held against the exclusive CPUs.
struct IsolationSetting {
  std::string_view resource;
  std::string unknown_because;
  CpuSet gap;     // the CPUs where the setting lets host work in
  CpuSet urgent;  // the part of the gap that someone meant to be isolated
  std::string message;
  std::optional<Duration> age;  // of a value that is rarely read
  bool is_unreadable = false;   // the gap is then as it was last seen
};

std::vector<IsolationSetting> assess_isolation(const CpuState& state, const IsolationState& host,
                                               const StallState& stalls);

}  // namespace cpuwarden
