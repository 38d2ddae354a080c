// The form that `preflight` and `doctor` share: a verdict for each node, and then its reasons.
#pragma once

#include <string>

#include "agent/fleet/commands/output.h"
#include "agent/fleet/commands/session.h"

namespace cpuwarden {

struct NodeVerdict {
  std::string word;
  int exit_status = kFleetOk;
  Lines reasons;
};

struct VerdictRoute {
  std::string path;
  std::string field;  // as for ask_agent()
  NodeVerdict (*decode)(const Document& answer, bool is_wide);
};

// The verdict is a failure if any node fails, and else unknown if any is unknown or unreachable.
Result<int> print_verdicts(FleetSession& session, const VerdictRoute& route);

// "3 safe, 1 unknown."
Line tally_line(const std::map<std::string, std::size_t>& counts);

}  // namespace cpuwarden
