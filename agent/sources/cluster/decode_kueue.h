#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<KueueQueue> decode_kueue_queue(const ObjectRef& ref, Json object);
Result<KueueWorkload> decode_kueue_workload(const ObjectRef& ref, Json object);

}  // namespace cpuwarden
