#pragma once

#include <expected>
#include <string>
#include <vector>

#include "agent/cli/options.h"

namespace cpuwarden {

// Help, the version, or what is wrong with the call.
struct EarlyExit {
  int code = kExitOk;
  std::string text;
};

// `arguments` are those after the program's name.
std::expected<Options, EarlyExit> parse_command_line(const std::vector<std::string>& arguments);

}  // namespace cpuwarden
