// The plugin's flags as a table. Parsing, help and completion all go by it.
#pragma once

#include <string_view>
#include <vector>

#include "agent/fleet/commands/commands.h"

namespace cpuwarden {

struct FleetFlag {
  const char* name;  // without dashes
  char letter;       // or zero
  ValueKind kind;
  std::string_view value_name;  // a|b for a closed set
  std::string_view help;
  Status (*apply)(const std::string& value, FleetOptions& options);

  [[nodiscard]] bool is_common() const;
  [[nodiscard]] bool is_for(const FleetCommand& command) const;
};

const std::vector<FleetFlag>& fleet_flags();
// Null if there is none.
const FleetCommand* fleet_command_named(std::string_view name);

}  // namespace cpuwarden
