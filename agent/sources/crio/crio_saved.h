#pragma once

#include <vector>

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// CRI-O keeps a CPU's old setting in a file while a pod has changed it, and deletes the file when
// it puts the setting back.
Result<std::vector<SavedTuning>> read_crio_saved(const HostPaths& paths);

}  // namespace cpuwarden
