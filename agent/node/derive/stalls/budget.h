#pragma once

#include <optional>
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Unset unless the text is a duration above zero.
std::optional<Duration> parse_stall_budget(std::string_view text);

// The longest stall that the pod tolerates, by its annotation or else by --stalls.budget.
std::optional<Duration> stall_budget(const PodState& state, const std::string& uid);

// Where the host's own work belongs. Reserved CPUs are preferred, since no pod will be given them.
CpuSet housekeeping_cpus(const CpuState& state);

}  // namespace cpuwarden
