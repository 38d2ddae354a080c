#pragma once

#include <memory>

#include "agent/history/history_store.h"
#include "exporters/http/routes.h"

namespace cpuwarden {

// The routes that search the history, by path.
std::map<std::string, SlowRoute> history_routes(const std::shared_ptr<HistoryStore>& history);

}  // namespace cpuwarden
