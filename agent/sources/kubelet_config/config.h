#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/node/state/kubelet_config.h"
#include "agent/sources/common/source_options.h"
#include "agent/sources/systemd/host_files.h"

namespace cpuwarden {

// Follows how the kubelet starts. What can't be seen makes settings unknown; only a config file
// that is there and can't be used is an error.
Result<KubeletSettings> read_kubelet_settings(HostFiles& files, const ConfigOverrides& overrides);

// The kubelet's --root-dir. Empty unless it is known and set.
std::string find_root_dir(const HostPaths& paths, const ConfigOverrides& overrides);

}  // namespace cpuwarden
