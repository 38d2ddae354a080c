// What is new from one audit to the next, for the log.
#pragma once

#include <vector>

#include "agent/report/report.h"

namespace cpuwarden {

struct FindingChanges {
  std::vector<Finding> opened;  // or grown worse, moved to other CPUs, or no longer ignored
  std::vector<Finding> closed;
  // Changes to ignored findings. They are logged, and get no Event.
  std::vector<Finding> ignored;
  std::vector<Finding> closed_while_ignored;

  static FindingChanges between(const Audit& before, const Audit& after);
  [[nodiscard]] bool empty() const {
    return opened.empty() && closed.empty() && ignored.empty() && closed_while_ignored.empty();
  }
};

void log_findings(const FindingChanges& changes);
// `before` is null for the first audit.
void log_health(const Audit* before, const Audit& after);
void log_correction(const Correction& correction);

}  // namespace cpuwarden
