#pragma once

#include <optional>

#include "agent/report/timeline.h"

namespace cpuwarden {

// The share of about the last half minute that went to this user of the CPU. Unset unless a second
// of it has been measured.
std::optional<double> recent_share(const Timeline& timeline, int cpu, UsedBy by);

}  // namespace cpuwarden
