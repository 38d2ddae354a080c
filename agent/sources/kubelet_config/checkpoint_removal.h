#pragma once

#include <string>
#include <vector>

#include "agent/sources/systemd/unit.h"

namespace cpuwarden {

// The checkpoints in `root_dir` that these commands delete, with commas between. It is unknown if
// they run a program that might.
Known<std::string> removed_checkpoints(const std::vector<Words>& commands,
                                       const std::string& root_dir);

}  // namespace cpuwarden
