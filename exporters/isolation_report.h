#pragma once

#include "agent/io/json_writer.h"
#include "agent/report/report.h"

namespace cpuwarden {

// `isolation --output json` and /api/v1/isolation.
JsonObject isolation_json(const Audit& audit);

}  // namespace cpuwarden
