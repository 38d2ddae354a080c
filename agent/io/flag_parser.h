// Splits the command line of either program. The caller's table says what each flag means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"

namespace cpuwarden {

struct FlagSyntax {
  std::string name;  // without dashes
  char letter = 0;
  bool takes_value = false;
};

struct GivenFlag {
  std::size_t position = 0;  // in the table
  std::string value;         // of a switch: "true", unless it was given as --name=false
};

struct SplitArguments {
  std::vector<GivenFlag> flags;
  std::vector<std::string> operands;
  bool wants_help = false;
  bool wants_version = false;
  std::string unknown_flag;
  Status status;  // the first thing that is wrong; the rest is read all the same
};

// `arguments` are those after the program's name. Flags may come before or after operands.
SplitArguments split_arguments(const std::vector<FlagSyntax>& flags,
                               std::vector<std::string> arguments);

}  // namespace cpuwarden
