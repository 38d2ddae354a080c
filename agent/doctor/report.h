#pragma once

#include <string>
#include <vector>

#include "agent/doctor/prerequisite.h"

namespace cpuwarden {

struct PrerequisiteGroup {
  std::string_view name;
  Prerequisites prerequisites;
};

std::ptrdiff_t count_prerequisites(const std::vector<PrerequisiteGroup>& groups,
                                   Prerequisite::State state);
std::string doctor_text(const std::string& node, const std::vector<PrerequisiteGroup>& groups);
std::string doctor_json(const std::string& node, const std::vector<PrerequisiteGroup>& groups);

}  // namespace cpuwarden
