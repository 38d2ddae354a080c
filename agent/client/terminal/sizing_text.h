// What `sizing` prints.
#pragma once

#include <vector>

#include "agent/client/terminal/styled_text.h"
#include "agent/node/derive/sizing/sizing.h"

namespace cpuwarden {

Lines pod_sizing_lines(const std::vector<ContainerSizing>& containers, std::size_t width);
// The workloads that are throttled, make others wait, have CPUs to spare or would gain from
// pinning, each the worst first.
Lines ranked_sizing_lines(const std::vector<ContainerSizing>& workloads, std::size_t width);

}  // namespace cpuwarden
