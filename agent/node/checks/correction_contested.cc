#include "agent/node/checks/checks.h"

namespace cpuwarden {

Findings check_correction_contested(const PodState& state, const ContestState& contested) {
  Findings findings;
  for (const auto& [key, contest] : contested.contests) {
    if (state.now.monotonic >= contest.until) {
      continue;
    }
    const auto& [corrector, target] = key;
    Finding& finding =
        findings.emplace_back(Finding{.subject = fmt::format("{} {}", corrector, target),
                                      .object = target,
                                      .resource = corrector,
                                      .writer = contest.writer,
                                      .message = contest.message});
    if (!contest.pod_uid.empty()) {
      finding.name_pod(contest.pod_uid, state.names);
    }
  }
  return findings;
}

}  // namespace cpuwarden
