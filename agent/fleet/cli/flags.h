// The plugin's commands and flags as tables. Parsing, help and completion all go by them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "agent/fleet/commands/session.h"

namespace cpuwarden {

// What a flag or a command takes.
enum class ValueKind : std::uint8_t { kNone, kText, kFile, kContext, kNamespace, kNode, kPod };

struct FleetCommand {
  std::string_view name;
  ValueKind operand;
  std::string_view summary;
  std::string_view details;
  Result<int> (*run)(FleetSession& session);
};

struct FleetFlag {
  const char* name;  // without dashes
  char letter;       // or zero
  ValueKind kind;
  std::string_view value_name;  // a|b for a closed set
  std::string_view commands;    // separated by spaces; empty for all
  std::string_view help;
  Status (*apply)(const std::string& value, FleetOptions& options);

  [[nodiscard]] bool is_for(const FleetCommand& command) const;
};

const std::vector<FleetCommand>& fleet_commands();
const std::vector<FleetFlag>& fleet_flags();
// Null if there is none.
const FleetCommand* fleet_command_named(std::string_view name);

}  // namespace cpuwarden
