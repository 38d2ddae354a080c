// Joins an agent's answers into the views that `top` and `explain` show.
#pragma once

#include "agent/io/json.h"
#include "agent/report/view.h"
#include "agent/wire/activity.h"

namespace cpuwarden {

// From /api/v1/findings, /api/v1/cpus, and /api/v1/activity or a pod's route.
MachineView decode_machine_view(Json findings, Json cpus, Json activity);
// From a pod's route.
PodView decode_pod_view(Json answer);
// From two answers of /api/v1/throttling. It fills in only what the pod's route did not.
void add_throttling(const ThrottlingAnswer& first, const ThrottlingAnswer& second, Duration between,
                    PodView& pod);

}  // namespace cpuwarden
