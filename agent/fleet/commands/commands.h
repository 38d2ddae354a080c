// The plugin's commands. Each returns its exit status.
#pragma once

#include "agent/fleet/commands/session.h"

namespace cpuwarden {

Result<int> fleet_status(FleetSession& session);
Result<int> fleet_findings(FleetSession& session);
Result<int> fleet_preflight(FleetSession& session);
Result<int> fleet_doctor(FleetSession& session);
Result<int> fleet_fit(FleetSession& session);

Result<int> fleet_explain(FleetSession& session);
Result<int> fleet_stalls(FleetSession& session);
Result<int> fleet_top(FleetSession& session);
Result<int> fleet_history(FleetSession& session);
Result<int> fleet_isolation(FleetSession& session);

}  // namespace cpuwarden
