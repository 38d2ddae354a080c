#pragma once

#include <set>
#include <string>

#include "agent/report/report.h"

namespace cpuwarden {

// The text exposition format. docs/metrics.md lists the metrics.
std::string render_metrics(const Report& report);
// Every metric that a scrape can hold, without the prefix `cpuwarden_`.
std::set<std::string> metric_names();

}  // namespace cpuwarden
