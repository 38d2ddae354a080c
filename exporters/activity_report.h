// The routes that say what happened lately, as the difference of two reports. A figure that was
// not measured is left out, never zero.
#pragma once

#include <string_view>

#include "agent/io/json_writer.h"
#include "agent/report/timeline.h"

namespace cpuwarden {

// /api/v1/activity.
JsonObject activity_json(const Timeline& timeline, Instant now);
// /api/v1/pods.
JsonObject pods_json(const Audit& audit);

// Finds a pod by NAMESPACE/NAME. If a pod and its successor share the name, it is the one that
// runs.
const PodReport* find_pod(const Audit& audit, std::string_view name);
// /api/v1/pods/NAMESPACE/NAME.
JsonObject pod_json(const PodReport& pod, const Timeline& timeline, Instant now);

}  // namespace cpuwarden
