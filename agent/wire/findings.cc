#include "agent/wire/findings.h"
#include "agent/history/records.h"

namespace cpuwarden {

void describe(Wire& wire, SourceStatus& status) {
  wire.choice("state", status.state, kSourceStateNames).field("detail", status.detail);
}

void describe(Wire& wire, FindingView& finding) {
  wire.field("id", finding.id)
      .field("kind", finding.kind_name)
      .choice("severity", finding.severity, kSeverityNames)
      .field("since", finding.since)
      .if_set("cpus", finding.cpus);
  for (const FindingField& field : kFindingFields) {
    wire.if_set(field.name, finding.about.*field.member);
  }
  if (wire.is_reading() || finding.ignored) {
    wire.field("ignored", finding.ignored)
        .field("ignore_reason", finding.ignore_reason)
        .field("ignore_expires", finding.ignore_expires);
  }
  std::string advice = finding.remedy.text();
  wire.field("message", finding.message)
      .field("advice", wire.is_reading() ? finding.remedy.summary : advice)
      .field("remedy", finding.remedy);
  if (wire.is_reading()) {
    finding.kind = kind_named(finding.kind_name);
  }
}

void describe(Wire& wire, OmittedView& omitted) {
  wire.field("kind", omitted.kind)
      .choice("severity", omitted.severity, kSeverityNames)
      .field("ignored", omitted.ignored)
      .field("count", omitted.count);
}

void describe(Wire& wire, FindingsAnswer& answer) {
  wire.field("sources", answer.sources)
      .field("checks", answer.checks)
      .field("skipped_because", answer.skipped_because)
      .if_set("ignore_file_error", answer.ignore_file_error)
      .field("findings", answer.findings)
      .if_set("omitted_findings", answer.omitted);
}

void describe(Wire& wire, CpuCounts& counts) {
  wire.group("cpus", [&](Wire& cpus) {
    cpus.field("online", counts.online)
        .field("pinned", counts.pinned)
        .field("leaked", counts.leaked)
        .field("idle", counts.idle);
  });
}

void describe(Wire& wire, Heading& heading) {
  wire.field("schema", heading.schema).field("node", heading.node).field("time", heading.time);
}

void describe(Wire& wire, AgentStamp& stamp) {
  wire.field("version", stamp.version).field("audit_age_seconds", stamp.audit_age_seconds);
}

}  // namespace cpuwarden
