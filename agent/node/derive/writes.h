#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Keeps the record of writers from growing with every pod that ever ran.
void forget_writes_to_gone_cgroups(Snapshot& snapshot);

}  // namespace cpuwarden
