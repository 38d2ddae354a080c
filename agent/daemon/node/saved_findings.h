// Open findings, kept in the state folder so that they survive a restart within one boot.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/findings/finding.h"

namespace cpuwarden {

// Visits the findings that were saved in this boot, or none if the file is damaged. The file may be
// of any size.
Status read_saved_findings(const std::string& state_folder, const std::string& boot_id,
                           const std::function<void(const Finding&)>& visit);
bool has_saved_findings(const std::string& state_folder);
Status save_findings(const std::string& state_folder, const std::string& boot_id,
                     const std::vector<Finding>& findings);

}  // namespace cpuwarden
