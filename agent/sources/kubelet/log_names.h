#pragma once

#include <span>
#include <string>

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/sources/kubelet/name_update.h"

namespace cpuwarden {

// Pod UIDs and container ids. If there are any, only their pods are named. Containers are all
// named, since one that has already ended still has CPU time to be booked.
using WantedIds = std::span<const std::string>;

// Names from the names of the kubelet's log folders and links. No log is opened.
Status read_pod_folder_names(const HostPaths& paths, const std::string& pod_logs_dir,
                             NameUpdate& names, WantedIds wanted = {});
// `pods` is the outcome of the above, and the result is that of both. The pods' folders hold their
// logs, so the agent's pod does not mount them. Then the links name the pods too.
Status read_log_link_names(const HostPaths& paths, const Status& pods, NameUpdate& names,
                           WantedIds wanted = {});

}  // namespace cpuwarden
