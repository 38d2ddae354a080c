#pragma once

#include <string>
#include <vector>

#include "agent/fleet/cli/flags.h"

namespace cpuwarden {

struct FleetCall {
  const FleetCommand* command = nullptr;
  FleetOptions options;
  std::vector<std::string> operands;  // after the command
  bool wants_help = false;
  bool wants_version = false;
  Status status;  // the first thing that is wrong; the rest is read all the same
};

// `arguments` are those after the program's name. Flags may come before or after the command.
FleetCall parse_fleet_call(std::vector<std::string> arguments);
// One command's help, or for null the plugin's.
std::string fleet_help(const FleetCommand* command);

}  // namespace cpuwarden
