#include "agent/correct/corrector.h"

#include <algorithm>
#include <tuple>

namespace cpuwarden {

std::vector<Correction> to_corrections(const Corrector& corrector, const Attempts& attempts,
                                       const HostPaths& paths) {
  std::vector<Correction> corrections;
  for (const auto& [change, attempt] : attempts) {
    Correction next{.action = std::string(corrector.name),
                    .event_action = std::string(corrector.event_action),
                    .outcome = attempt.outcome,
                    .from = change.from,
                    .to = change.to,
                    .cause = attempt.cause,
                    .target = corrector.file_repair ? change.target : "",
                    .pod_uid = change.pod_uid};
    const auto alike = std::ranges::find_if(corrections, [&](const Correction& other) {
      return std::tie(other.outcome, other.from, other.to, other.cause, other.target) ==
             std::tie(next.outcome, next.from, next.to, next.cause, next.target);
    });
    Correction& merged =
        alike != corrections.end() ? *alike : corrections.emplace_back(std::move(next));
    merged.cpus |= attempt.cpus.value_or(change.cpus);
    Change whole = change;
    whole.cpus = merged.cpus;
    merged.change = corrector.describe(whole);
    if (corrector.spell != nullptr) {
      merged.writes.push_back(corrector.spell(change, paths));
    }
  }
  return corrections;
}

}  // namespace cpuwarden
