// The commands and flags as tables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/options.h"

namespace cpuwarden {

inline constexpr std::string_view kAbout =
    "Checks a Kubernetes node's CPU ledgers against the kernel, and corrects leaked EPP.";
inline constexpr std::string_view kExamples = R"(Examples:
  sudo cpuwarden check      audit this node once
  sudo cpuwarden preflight  would the kubelet start again?
  sudo cpuwarden doctor     does the agent have what it needs here?
  sudo cpuwarden run        watch it, and serve metrics on :10190
  cpuwarden run --help      the flags of one command)";

struct CommandInfo {
  std::string_view name;
  int (*run)(const Options& options);  // returns the exit status
  std::string_view summary;
  std::string_view footer;
};

// Options as typed, before the defaults that depend on other flags.
struct ParsedFlags {
  Options options;
  HostPaths overrides;
};

struct Flag {
  std::string_view name;
  std::string_view value_name;  // empty for a switch
  std::string_view group;
  std::string_view commands;  // separated by spaces; empty for all
  std::string_view help;
  Status (*apply)(std::string_view value, ParsedFlags& parsed);

  [[nodiscard]] bool is_for(std::string_view command) const;
  [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
  [[nodiscard]] bool is_required() const { return is_positional() && !value_name.starts_with('['); }
};

const std::vector<CommandInfo>& all_commands();
// Null if there is none.
const CommandInfo* command_named(std::string_view name);
const std::vector<Flag>& all_flags();
// Fills in defaults, and refuses flags that contradict each other.
Result<Options> finish(ParsedFlags parsed);

}  // namespace cpuwarden
