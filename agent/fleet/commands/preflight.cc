#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/verdicts.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

NodeVerdict decode_preflight(const Document& document, bool /*is_wide*/) {
  const auto answer = from_wire<PreflightAnswer>(document.root());
  NodeVerdict verdict{"unknown", kFleetUnknown};
  if (answer.verdict == "safe" || answer.verdict == "unsafe") {
    verdict = {answer.verdict, answer.verdict == "safe" ? kFleetOk : kFleetFailed};
  }
  for (const auto& [ledger, result] : answer.ledgers) {
    for (const auto& [reasons, label] :
         {std::pair{&result.refusals, "refused"}, {&result.doubts, "unsure"}}) {
      for (const std::string& reason : *reasons) {
        append(labelled(label, fmt::format("{}: {}", ledger, reason)), verdict.reasons);
      }
    }
    append(result.advice.empty() ? Lines{} : labelled("  next", result.advice), verdict.reasons);
  }
  return verdict;
}

}  // namespace

Result<int> fleet_preflight(FleetSession& session) {
  return print_verdicts(session, {"/api/v1/preflight", "verdict", decode_preflight});
}

}  // namespace cpuwarden
