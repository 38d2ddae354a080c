#pragma once

#include <string>

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/sources/kubelet/name_update.h"

namespace cpuwarden {

// Names from the names of the kubelet's log folders and links. No log is opened.
Status read_pod_folder_names(const HostPaths& paths, const std::string& pod_logs_dir,
                             NameUpdate& names);
// `pods` is the outcome of the above, and the result is that of both. The pods' folders hold their
// logs, so the agent's pod does not mount them. Then the links name the pods too.
Status read_log_link_names(const HostPaths& paths, const Status& pods, NameUpdate& names);

}  // namespace cpuwarden
