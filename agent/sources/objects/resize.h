// A resize changes a pod's spec at once. What the pod really has is in its status.
#pragma once

#include "agent/io/json.h"
#include "agent/node/state/pod.h"

namespace cpuwarden {

// The pod with the amounts that the runtime has, or that the kubelet has set aside for it.
Pod as_enforced(Pod pod, Json status);
Pod as_admitted(Pod pod, Json status);

// The kubelet has refused the resize for good, so the pod stays as it was admitted.
bool is_resize_infeasible(Json status);
// Whether the pod's cgroups may be about to change.
bool is_resizing(Json status, const Pod& pod);

}  // namespace cpuwarden
