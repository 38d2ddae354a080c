// /api/v1/status and /api/v1/admission. Each gives `kubectl cpuwarden` in one small answer all that
// a command needs of a node.
#pragma once

#include "agent/io/json_writer.h"
#include "agent/report/timeline.h"

namespace cpuwarden {

// The first audit must have been published.
JsonObject status_json(const Timeline& timeline, Instant now);
JsonObject admission_json(const Timeline& timeline, Instant now);

}  // namespace cpuwarden
