#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<VolcanoQueue> decode_volcano_queue(const ObjectRef& ref, Json object);
Result<PodGroup> decode_pod_group(const ObjectRef& ref, Json object);

}  // namespace cpuwarden
