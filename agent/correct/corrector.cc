#include "agent/correct/corrector.h"

#include <algorithm>
#include <tuple>

namespace cpuwarden {

std::vector<Correction> to_corrections(const Corrector& corrector, const Attempts& attempts) {
  std::vector<Correction> corrections;
  for (const auto& [change, attempt] : attempts) {
    Correction next{.action = std::string(corrector.name),
                    .event_action = std::string(corrector.event_action),
                    .outcome = attempt.outcome,
                    .from = change.from,
                    .to = change.to,
                    .cause = attempt.cause};
    const auto alike = std::ranges::find_if(corrections, [&](const Correction& other) {
      return std::tie(other.outcome, other.from, other.to, other.cause) ==
             std::tie(next.outcome, next.from, next.to, next.cause);
    });
    Correction& merged =
        alike != corrections.end() ? *alike : corrections.emplace_back(std::move(next));
    merged.cpus |= attempt.cpus.value_or(change.cpus);
    merged.change = corrector.describe({.cpus = merged.cpus, .from = merged.from, .to = merged.to});
  }
  return corrections;
}

}  // namespace cpuwarden
