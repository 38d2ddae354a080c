#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/verdicts.h"

namespace cpuwarden {
namespace {

NodeVerdict decode_preflight(const Document& answer, bool /*is_wide*/) {
  NodeVerdict verdict{"unknown", kFleetUnknown};
  if (const std::string word = answer["verdict"].text(); word == "safe" || word == "unsafe") {
    verdict = {word, word == "safe" ? kFleetOk : kFleetFailed};
  }
  for (const auto& [ledger, result] : answer["ledgers"].members()) {
    for (const auto& [list, label] : {std::pair{"refusals", "refused"}, {"doubts", "unsure"}}) {
      for (const Json reason : result[list].items()) {
        append(labelled(label, fmt::format("{}: {}", ledger, reason.text())), verdict.reasons);
      }
    }
    if (result["advice"]) {
      append(labelled("  next", result["advice"].text()), verdict.reasons);
    }
  }
  return verdict;
}

}  // namespace

Result<int> fleet_preflight(FleetSession& session) {
  return print_verdicts(session, {"/api/v1/preflight", "verdict", decode_preflight});
}

}  // namespace cpuwarden
