// Plans the removal of leaked CPU ids from a power manager's workloads. A target is one workload.
#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector power_workload_corrector();

}  // namespace cpuwarden
