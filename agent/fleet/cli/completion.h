#pragma once

#include <string>
#include <vector>

namespace cpuwarden {

// What kubectl wants of kubectl_complete-cpuwarden: a candidate a line, and then a directive.
// `typed` are the words after `kubectl cpuwarden`, of which the last is to be completed.
std::string fleet_completions(std::vector<std::string> typed);

}  // namespace cpuwarden
