#pragma once

#include <string>
#include <vector>

#include "agent/report/report.h"

namespace cpuwarden {

// What `check` prints: who holds which CPUs, the findings, and what could not be checked.
std::string render_text(const Audit& audit, const std::vector<Correction>& corrections);

}  // namespace cpuwarden
