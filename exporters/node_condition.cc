#include "exporters/node_condition.h"

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "exporters/kube_events.h"

namespace cpuwarden {
namespace {

// Only the kinds are named, since each change of the message is a write to the API.
std::set<std::string_view> critical_kinds(const Audit& audit) {
  std::set<std::string_view> kinds;
  for (const Finding& finding : audit.findings) {
    if (finding.counts() && finding.severity == Severity::kCritical) {
      kinds.insert(name_of(finding.kind));
    }
  }
  for (const OmittedFindings& more : audit.omitted) {
    if (!more.ignored && more.severity == Severity::kCritical) {
      kinds.insert(name_of(more.kind));
    }
  }
  return kinds;
}

}  // namespace

NodeCondition NodeCondition::of(const Audit& audit) {
  const auto see = [&](std::string_view command) {
    return fmt::format("See `kubectl cpuwarden {} --node {}`.", command, audit.node);
  };
  if (const auto kinds = critical_kinds(audit); !kinds.empty()) {
    return {"True", reason_for(*kinds.begin()),
            fmt::format("Critical findings are open: {}. {}", join(kinds, ", "), see("findings"))};
  }
  std::vector<std::string_view> blind;
  for (const Source source : audit.scope) {
    if (audit.sources.failed(source)) {
      blind.push_back(name_of(source));
    }
  }
  if (!blind.empty()) {
    return {"Unknown", "AgentBlind",
            fmt::format("The agent can't read {}. {}", join(blind, ", "), see("doctor"))};
  }
  if (std::ranges::none_of(audit.checks, [](const auto& check) { return check.second.empty(); })) {
    return {"Unknown", "AgentBlind", "No check could run. " + see("doctor")};
  }
  return {"False", "NoCriticalFindings", "No critical finding is open."};
}

Status NodeCondition::write(Api& api, const std::string& node, WallTime since, WallTime now) const {
  const std::string path = "/api/v1/nodes/" + url_encode(node);
  const Document before = api.call({.path = path}).value_or(Document{});
  for (const Json condition : before["status"]["conditions"].items()) {
    if (condition["type"].text() == kType && condition["status"].text() == status) {
      since = parse_rfc3339(condition["lastTransitionTime"].text()).value_or(since);
    }
  }
  const JsonObject condition = JsonObject()
                                   .text("type", kType)
                                   .text("status", status)
                                   .text("reason", reason)
                                   .text("message", message)
                                   .text("lastHeartbeatTime", rfc3339(now))
                                   .text("lastTransitionTime", rfc3339(since));
  // A strategic merge goes by `type`. A plain merge patch would replace the list, Ready included.
  const auto answer = api.call(
      {.method = "PATCH",
       .path = path + "/status",
       .content_type = "application/strategic-merge-patch+json",
       .body = JsonObject()
                   .object("status", JsonObject().raw("conditions", json_array({condition.str()})))
                   .str()});
  return answer ? Status{} : propagate(answer);
}

}  // namespace cpuwarden
