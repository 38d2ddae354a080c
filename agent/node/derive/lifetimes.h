// Keeps the pod and EPP histories up to date.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/time.h"
#include "agent/findings/finding.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Records which pods came and went. Call it before ownership is derived.
void record_pods(Snapshot& snapshot);
// Records which of the agent's EPP writes were undone. Call it after wanted EPP is derived.
void record_reversals(Snapshot& snapshot);
// After a restart, restores what an open finding says about the past.
void restore_lifetime(const Finding& finding, Now now, Snapshot& snapshot);

}  // namespace cpuwarden
