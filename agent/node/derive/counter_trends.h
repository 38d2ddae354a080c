#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "agent/base/time.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Must follow each reading of the throttling and interrupt counters.
void record_counters(Snapshot& snapshot);

}  // namespace cpuwarden
