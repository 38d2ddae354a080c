#include "agent/node/checks/checks.h"

namespace cpuwarden {

Findings check_epp_contested(const PodState& state, const EppState& epp_state) {
  Finding finding{.per_cpu = true,
                  .message = fmt::format(
                      "something undid the EPP correction {} times within {}, so "
                      "corrections pause for {}",
                      EppHistory::kMostReversals, format_duration(EppHistory::kReversalWindow),
                      format_duration(EppHistory::kPauseWhenContested))};
  for (const auto& [cpu, past] : epp_state.epp_history) {
    if (past.contested_until) {
      finding.cpus.add(cpu);
      finding.writer = finding.writer.empty() ? state.writes.to_epp(cpu) : finding.writer;
    }
  }
  return finding.cpus.empty() ? Findings{} : Findings{finding};
}

}  // namespace cpuwarden
