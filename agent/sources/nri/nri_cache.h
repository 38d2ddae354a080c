// The cache that the topology-aware and balloons policies keep.
#pragma once

#include <string>
#include <string_view>

#include "agent/base/result.h"
#include "agent/node/state/neighbours.h"

namespace cpuwarden {

Result<NriLedger> parse_nri_cache(std::string_view text);
// A cache with only what is read from one. The real file holds every container's env.
std::string format_nri_cache(const NriLedger& ledger);

}  // namespace cpuwarden
