#pragma once

#include "agent/cli/options.h"
#include "agent/report/report.h"

namespace cpuwarden {

// The exit status of a one-time audit. It also logs the sources that were lacking.
int exit_status(const Audit& audit, const Options& options);

}  // namespace cpuwarden
