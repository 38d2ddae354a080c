#include "exporters/json_report.h"

#include "agent/base/lookup.h"
#include "agent/wire/activity.h"
#include "agent/wire/findings.h"
#include "exporters/quota_report.h"

namespace cpuwarden {
namespace {

FindingView finding_view(const Finding& finding) {
  return {.id = finding.id(),
          .kind_name = std::string(name_of(finding.kind)),
          .severity = finding.severity,
          .since = rfc3339(finding.since),
          .cpus = finding.cpus,
          .about = finding,
          .ignored = finding.ignored.has_value(),
          .ignore_reason = finding.ignored ? finding.ignored->reason : "",
          .ignore_expires = finding.ignored ? rfc3339(finding.ignored->expires) : "",
          .message = finding.full_message(),
          .remedy = finding.remedy};
}

}  // namespace

JsonObject heading_json(const Audit& audit) {
  return to_wire(Heading{audit.node, rfc3339(audit.time)});
}

JsonObject finding_json(const Finding& finding) { return to_wire(finding_view(finding)); }

JsonObject findings_json(const Audit& audit) {
  FindingsAnswer answer{.ignore_file_error = audit.ignore_file_error.value_or("")};
  for (const Source source : audit.scope) {
    answer.sources.emplace_back(name_of(source), audit.sources[source]);
  }
  for (const auto& [kind, why_skipped] : audit.checks) {
    answer.checks[kind] = why_skipped.empty() ? "ran" : "skipped";
    if (!why_skipped.empty()) {
      answer.skipped_because[kind] = why_skipped;
    }
  }
  std::ranges::transform(audit.findings, std::back_inserter(answer.findings), finding_view);
  for (const OmittedFindings& more : audit.omitted) {
    answer.omitted.push_back(
        {std::string(name_of(more.kind)), more.severity, more.ignored, more.count});
  }
  JsonObject json = to_wire(answer, heading_json(audit));
  if (!audit.is_of_a_node()) {
    json.objects("quotas", audit.quotas, quota_json);
  }
  return json;
}

std::string corrections_json(const std::vector<Correction>& corrections) {
  std::vector<std::string> items;
  items.reserve(corrections.size());
  for (const Correction& correction : corrections) {
    std::vector<std::string> writes;
    std::ranges::transform(correction.writes, std::back_inserter(writes), json_string);
    items.push_back(JsonObject()
                        .text("action", correction.action)
                        .text("result", name_of(correction.outcome))
                        .text("cpus", correction.cpus.str())
                        .text_if_set("from", correction.from)
                        .text_if_set("to", correction.to)
                        .text_if_set("target", correction.target)
                        .text("message", correction.describe())
                        .raw("writes", json_array(writes))
                        .str());
  }
  return json_array(items);
}

JsonObject cpus_json(const Audit& audit, const Usage& usage) {
  CpusAnswer answer{audit.offline};
  for (const CpuReport& cpu : audit.cpus) {
    CpuEntry& entry = answer.cpus.emplace_back(CpuEntry{cpu});
    if (const CpuUsage* used = find_in(usage.cpus, cpu.cpu)) {
      Members<Duration>& seconds = entry.seconds.emplace();
      for (std::size_t by = 0; by < kUsedByNames.size(); ++by) {
        seconds.emplace_back(kUsedByNames.at(by), used->time.at(by));
      }
    }
  }
  return to_wire(answer, heading_json(audit));
}

}  // namespace cpuwarden
