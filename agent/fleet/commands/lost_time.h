// Who lost time anywhere in the fleet, and who caused that.
#pragma once

#include "agent/fleet/commands/session.h"

namespace cpuwarden {

Result<int> survey_waits(FleetSession& session);

}  // namespace cpuwarden
