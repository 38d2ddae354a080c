#pragma once

#include <memory>

#include "agent/history/history_store.h"
#include "agent/io/host_paths.h"
#include "exporters/http/routes.h"

namespace cpuwarden {

// The routes that read files, by path.
std::map<std::string, SlowRoute> slow_routes(const std::shared_ptr<HistoryStore>& history,
                                             const HostPaths& paths);

}  // namespace cpuwarden
