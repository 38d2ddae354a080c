#pragma once

#include <string>
#include <vector>

#include "agent/report/report.h"

namespace cpuwarden {

// Wrapped to 80 columns after `lead`, with control characters spelled out.
std::string paragraph(std::string_view lead, std::string_view text);

// What `check` prints: who holds which CPUs, the findings, and what could not be checked.
std::string render_text(const Audit& audit, const std::vector<Correction>& corrections);

}  // namespace cpuwarden
