#pragma once

#include <string>

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Adds what the names of the kubelet's log folders and links say. No log is opened.
Status read_log_names(const HostPaths& paths, const std::string& pod_logs_dir, Names& names);

// Names the snapshot's pods and containers, from those logs and from the pods' specs.
void read_names(const HostPaths& paths, Snapshot& snapshot);

}  // namespace cpuwarden
