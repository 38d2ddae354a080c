#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/kubelet/host_files.h"
#include "agent/model/kubelet_config.h"

namespace cpuwarden {

// What the user says about the kubelet.
struct ConfigOverrides {
  std::vector<std::string> paths;    // in place of its --config and --config-dir
  std::optional<std::string> flags;  // in place of its unit's command line
  std::optional<CpuSet> reserved_cpus;
};

// Follows how the kubelet starts. What can't be seen makes settings unknown; only a config file
// that is there and can't be used is an error.
Result<KubeletSettings> read_kubelet_settings(HostFiles& files, const ConfigOverrides& overrides);

// The kubelet's --root-dir. Empty unless it is known and set.
std::string find_root_dir(const HostPaths& paths, const ConfigOverrides& overrides);

}  // namespace cpuwarden
