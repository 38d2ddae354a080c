// The one place that says when the agent is blind on a node.
#pragma once

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// The sources' states as they are shown. A source that is absent, where another shows that it must
// exist, is in error.
Sources reported_sources(const Snapshot& snapshot);

}  // namespace cpuwarden
