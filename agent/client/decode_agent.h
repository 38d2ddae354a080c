// Decodes an agent's JSON answers into views. Every number is kept within its range.
#pragma once

#include <vector>

#include "agent/client/diagnosis/view.h"
#include "agent/io/json.h"

namespace cpuwarden {

// From /api/v1/findings, /api/v1/cpus, and /api/v1/activity or a pod's route.
MachineView decode_machine_view(Json findings, Json cpus, Json activity);
// From a pod's route.
PodView decode_pod_view(Json answer);
// From two answers of /api/v1/throttling. It fills in only what the pod's route did not.
void add_throttling(Json first, Json second, Duration between, PodView& pod);
// From /api/v1/pods.
std::vector<PodName> decode_pod_names(Json answer);

}  // namespace cpuwarden
