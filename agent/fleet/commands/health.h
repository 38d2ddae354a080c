// The agents' findings and blind sources, which `status` and `findings` both show.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "agent/fleet/commands/output.h"
#include "agent/fleet/commands/session.h"
#include "agent/wire/findings.h"

namespace cpuwarden {

struct BlindSource {
  std::string source;
  std::string detail;
};

struct AgentHealth {
  std::vector<FindingView> findings;  // the worst first, and the ignored last
  std::vector<OmittedView> omitted;
  std::array<std::size_t, kSeverityNames.size()> open{};  // with the omitted findings
  std::size_t ignored = 0;
  std::vector<BlindSource> blind;

  static AgentHealth of(const Document& document);
};

struct FleetHealth {
  std::vector<SurveyAnswer> answers;  // the nodes', and then the cluster's
  bool lacks_auditor = false;         // the whole cluster was asked for, and it has none

  // As `check` exits, with an unreachable agent taken for a blind source.
  [[nodiscard]] int exit_status(Severity fail_on) const;
  // "2 findings; 3 of 4 agents answered."
  [[nodiscard]] Lines summary() const;
};

Result<FleetHealth> ask_health(FleetSession& session);

// Each finding with its next step, and each blind source.
Lines health_lines(const Document& answer, bool is_wide);

}  // namespace cpuwarden
