#pragma once

#include <vector>

#include "agent/client/terminal/styled_text.h"
#include "agent/history/search.h"
#include "agent/report/pod_waits.h"

namespace cpuwarden {

// Who made one pod wait.
Lines pod_waits_lines(const FoundWaits& found, std::size_t width);
// The pods that waited longest, and the workloads and units that caused most of that.
Lines worst_waits_lines(std::vector<PodWaits> pods, std::size_t width);

}  // namespace cpuwarden
