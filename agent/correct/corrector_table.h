#pragma once

#include <string_view>
#include <vector>

#include "agent/correct/corrector.h"

namespace cpuwarden {

const std::vector<Corrector>& corrector_table();
std::vector<std::string_view> corrector_names();
// Null if this release has no corrector of that name.
const Corrector* corrector_named(std::string_view name);
// Null if none repairs such findings.
const Corrector* corrector_for(const Finding& finding);

}  // namespace cpuwarden
