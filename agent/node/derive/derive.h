#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Fills in the claims, histories, ownership and wanted EPP. Call it after reading anything.
// Calling it again changes nothing.
void derive(Snapshot& snapshot);
// The last part of that, which is enough after reading only EPP.
void derive_epp(Snapshot& snapshot);

}  // namespace cpuwarden
