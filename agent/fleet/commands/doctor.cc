#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/verdicts.h"

namespace cpuwarden {
namespace {

NodeVerdict decode_doctor(const Document& answer, bool is_wide) {
  NodeVerdict verdict{"ok"};
  for (const Json need : answer["needs"].items()) {
    const std::string state = need["state"].text();
    if (state == "limited") {
      verdict.word = state;
    }
    if (is_wide || (state != "ok" && state != "unused")) {
      append(labelled(state, fmt::format("{} {}: {}", need["group"].text(), need["name"].text(),
                                         need["detail"].text())),
             verdict.reasons);
      append(need["remedy"] ? labelled("  next", need["remedy"].text()) : Lines{}, verdict.reasons);
    }
  }
  if (answer["ok"].boolean() != true) {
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
