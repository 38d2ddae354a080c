#pragma once

#include <memory>
#include "agent/history/history_store.h"
#include "exporters/http/routes.h"

namespace cpuwarden {

// The routes that read files.

// /api/v1/stalls.
SlowRoute stalls_route(std::shared_ptr<HistoryStore> history);
// /api/v1/history.
SlowRoute history_route(std::shared_ptr<HistoryStore> history);
// /api/v1/throttling. Audits read the throttling only of pinned pods, and this reads any pod's.
SlowRoute throttling_route(std::string cgroupfs);

}  // namespace cpuwarden
