// What `fit` works from: the user's pod, and each agent's /api/v1/admission.
#pragma once

#include <string>

#include "agent/fleet/admission/fit.h"
#include "agent/io/json.h"

namespace cpuwarden {

// A Guaranteed pod of one container. Without memory, it asks for a token amount.
Pod pod_with_requests(Resources requests);
// The file's one Pod, or pod template. "-" is standard input.
Result<Pod> read_pod_file(const std::string& path);
// Every number is kept within its range.
AdmissionNode decode_admission(Json json);

}  // namespace cpuwarden
