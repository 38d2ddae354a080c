// Open findings, kept in the state folder so that they survive a restart within one boot.
#pragma once

#include <string>
#include <vector>

#include "agent/findings/finding.h"

namespace cpuwarden {

// Empty if nothing was saved in this boot.
Result<std::vector<Finding>> load_findings(const std::string& state_folder,
                                           const std::string& boot_id);
bool has_saved_findings(const std::string& state_folder);
Status save_findings(const std::string& state_folder, const std::string& boot_id,
                     const std::vector<Finding>& findings);

}  // namespace cpuwarden
