#include "agent/daemon/changes.h"

#include "agent/io/log.h"

namespace cpuwarden {
namespace {

log::Fields identify(const Finding& finding) {
  return {{"kind", std::string(name_of(finding.kind))},
          {"severity", std::string(name_of(finding.severity))},
          {"id", finding.id()},
          {"ledger", finding.ledger},
          {"cpus", finding.cpus.str()},
          {"namespace", finding.ns},
          {"pod", finding.pod}};
}

}  // namespace

FindingChanges FindingChanges::between(const Audit& before, const Audit& after) {
  std::map<std::string, const Finding*> earlier;
  for (const Finding& finding : before.findings) {
    earlier[finding.id()] = &finding;
  }
  FindingChanges changes;
  for (const Finding& finding : after.findings) {
    const auto known = earlier.extract(finding.id());
    if (!known || known.mapped()->severity < finding.severity ||
        !known.mapped()->cpus.covers(finding.cpus) ||
        known.mapped()->counts() != finding.counts()) {
      (finding.counts() ? changes.opened : changes.ignored).push_back(finding);
    }
  }
  for (const auto& [id, finding] : earlier) {
    (finding->counts() ? changes.closed : changes.closed_while_ignored).push_back(*finding);
  }
  return changes;
}

void log_findings(const FindingChanges& changes) {
  for (const Finding& finding : changes.opened) {
    log::Fields fields = identify(finding);
    fields.emplace_back("writer", finding.writer);
    fields.emplace_back("detail", finding.full_message());
    fields.emplace_back("advice", finding.remedy.text());
    (finding.severity == Severity::kInfo ? log::info : log::warn)("finding opened", fields);
  }
  for (const Finding& finding : changes.ignored) {
    log::Fields fields = identify(finding);
    fields.emplace_back("detail", finding.full_message());
    fields.emplace_back("reason", finding.ignored.value_or(Silence{}).reason);
    log::info("finding ignored", fields);
  }
  for (const auto* closed : {&changes.closed, &changes.closed_while_ignored}) {
    for (const Finding& finding : *closed) {
      log::info("finding closed", identify(finding));
    }
  }
}

void log_health(const Audit* before, const Audit& after) {
  for (const Source source : after.scope) {
    const SourceStatus& status = after.sources[source];
    if (before == nullptr || before->sources[source].state != status.state) {
      (status.state == SourceState::kError ? log::warn : log::info)(
          "source", {{"source", std::string(name_of(source))},
                     {"state", std::string(name_of(status.state))},
                     {"detail", status.detail}});
    }
  }
  const std::string& obstacle = after.not_correcting_because;
  if (obstacle != (before != nullptr ? before->not_correcting_because : "")) {
    if (obstacle.empty()) {
      log::info("corrections resume");
    } else {
      log::warn("only auditing, not correcting", {{"cause", obstacle}});
    }
  }
}

void log_correction(const Correction& correction) {
  (correction.failed() ? log::warn : log::info)(
      "correction", {{"action", correction.action},
                     {"result", std::string(name_of(correction.outcome))},
                     {"cpus", correction.cpus.str()},
                     {"detail", correction.describe()}});
}

}  // namespace cpuwarden
