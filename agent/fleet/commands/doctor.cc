#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/verdicts.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

NodeVerdict decode_doctor(const Document& document, bool is_wide) {
  const auto answer = from_wire<DoctorAnswer>(document.root());
  NodeVerdict verdict{"ok"};
  for (const NeedView& need : answer.needs) {
    const std::string& state = need.state;
    if (state == "limited") {
      verdict.word = state;
    }
    if (is_wide || (state != "ok" && state != "unused")) {
      append(labelled(state, fmt::format("{} {}: {}", need.group, need.name, need.detail)),
             verdict.reasons);
      append(!need.remedy.empty() ? labelled("  next", need.remedy) : Lines{}, verdict.reasons);
    }
  }
  if (!answer.is_ok) {
    verdict.word = "failed";
    verdict.exit_status = kFleetFailed;
  }
  return verdict;
}

}  // namespace

Result<int> fleet_doctor(FleetSession& session) {
  return print_verdicts(session, {"/api/v1/doctor", "needs", decode_doctor});
}

}  // namespace cpuwarden
