#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// "5%" or "5" is 0.05. Unset unless the text is a percentage above 0 and at most 100.
std::optional<double> parse_wait_budget(std::string_view text);

// Without the API it is told from the pod's name.
std::string workload_of(const PodState& state, const std::string& uid);

// In CPUs. Unset without the pod's spec.
std::optional<double> cpu_request_of(const PodState& state, const std::string& uid);

}  // namespace cpuwarden
