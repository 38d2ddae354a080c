// /api/v1/status and /api/v1/admission. Each gives `kubectl cpuwarden` in one small answer all that
// a command needs of a node.
#pragma once

#include <string_view>

#include "agent/io/json_writer.h"
#include "agent/report/timeline.h"

namespace cpuwarden {

bool is_fleet_route(std::string_view path);
// The first audit must have been published.
JsonObject fleet_json(std::string_view path, const Timeline& timeline, Instant now);

}  // namespace cpuwarden
