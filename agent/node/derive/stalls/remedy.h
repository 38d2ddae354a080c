#pragma once

#include <string>

#include "agent/node/state/stall.h"
#include "agent/node/state/wait.h"

namespace cpuwarden {

struct Remedy {
  std::string advice;
  std::string command;  // for a root shell on the node, unless it is kubectl's

  [[nodiscard]] std::string str() const {
    return command.empty() ? advice : advice + " Run: " + command;
  }
};

// How to keep a culprit off `cpu`, which `pod` owns.
Remedy remedy_for(const Culprit& culprit, int cpu, const PodName& pod, const CpuSet& housekeeping);
// Empty where nothing is known to help.
Remedy remedy_for(WaitCause cause);

}  // namespace cpuwarden
