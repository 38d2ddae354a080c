#pragma once

#include <string>

#include "agent/base/result.h"

namespace cpuwarden {

// `fix` has a journal and a lock of its own, so that it can work beside a running agent.
inline std::string fix_folder_in(const std::string& state_folder) { return state_folder + "/fix"; }

// Removes the agent's own files and then the folder. It fails if the folder holds anything else.
Status remove_state_folder(const std::string& folder);

}  // namespace cpuwarden
