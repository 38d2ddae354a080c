#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<std::string> decode_device_class(const ObjectRef& ref, Json object);
Result<DeviceClaim> decode_device_claim(const ObjectRef& ref, Json object);

}  // namespace cpuwarden
