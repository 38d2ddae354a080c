#pragma once

#include "agent/report/report.h"
#include "exporters/metric_set.h"

namespace cpuwarden {

void add_wait_metrics(const Observation& observation, MetricSet& set);

}  // namespace cpuwarden
