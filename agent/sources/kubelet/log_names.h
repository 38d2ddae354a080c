#pragma once

#include <string>

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/sources/kubelet/name_update.h"

namespace cpuwarden {

// Pod and container names from the names of the kubelet's log folders. No log is opened.
Status read_log_names(const HostPaths& paths, const std::string& pod_logs_dir, NameUpdate& names);

}  // namespace cpuwarden
