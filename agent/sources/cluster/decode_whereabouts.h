#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<AddressPool> decode_address_pool(const ObjectRef& ref, Json object);

}  // namespace cpuwarden
