// How systemd splits unit files, environment files and command lines.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cpuwarden {

using Assignments = std::vector<std::pair<std::string, std::string>>;

// The lines of a unit's [Service] section, in order, with continuation lines joined.
Assignments parse_service_section(std::string_view text);
// The variables of an EnvironmentFile=, in order. A quoted value may span lines.
Assignments parse_environment_file(std::string_view text);
// Splits at white space outside quotes, and drops the quotes and backslashes.
std::vector<std::string> split_quoted(std::string_view text);

}  // namespace cpuwarden
