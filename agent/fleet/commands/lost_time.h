// Who lost time on any of the chosen nodes, and who caused it.
#pragma once

#include "agent/fleet/commands/session.h"

namespace cpuwarden {

Result<int> survey_sizing(FleetSession& session);
Result<int> survey_waits(FleetSession& session);
Result<int> survey_stalls(FleetSession& session);

}  // namespace cpuwarden
