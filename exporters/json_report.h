#pragma once

#include <string>
#include <vector>

#include "agent/io/json_writer.h"
#include "agent/report/report.h"

namespace cpuwarden {

JsonObject heading_json(const Audit& audit);
JsonObject finding_json(const Finding& finding);
// `check --output json` and /api/v1/findings.
JsonObject findings_json(const Audit& audit);
std::string corrections_json(const std::vector<Correction>& corrections);
// /api/v1/cpus.
JsonObject cpus_json(const Audit& audit, const Usage& usage);

}  // namespace cpuwarden
