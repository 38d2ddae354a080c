#pragma once

#include <optional>

#include "agent/report/timeline.h"

namespace cpuwarden {

// The share of about the last half minute in which the CPU was not idle. Unset unless a second of
// it has been measured.
std::optional<double> recent_load(const Timeline& timeline, int cpu);

}  // namespace cpuwarden
