#pragma once

#include "agent/report/report.h"
#include "exporters/metric_set.h"

namespace cpuwarden {

// What is free, assigned and leaked on each NUMA node.
void add_capacity(const Audit& audit, MetricSet& set);

}  // namespace cpuwarden
