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
  std::string advice;
  std::string command;
  std::string boot_parameter;

  // The advice with its command or boot parameter.
  [[nodiscard]] std::string next_step() const;
};

std::vector<IsolationSetting> assess_isolation(const CpuState& state, const IsolationState& host);

}  // namespace cpuwarden
