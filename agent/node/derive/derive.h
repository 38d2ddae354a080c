#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Fills in the claims, histories, ownership and wanted EPP. Call it after reading anything.
// Calling it again changes nothing.
void derive(Snapshot& snapshot);

}  // namespace cpuwarden
