#include "exporters/json_report.h"

#include "agent/base/lookup.h"
#include "exporters/quota_report.h"

namespace cpuwarden {
namespace {

constexpr int kReportSchema = 1;

JsonObject heading(const Audit& audit) {
  return JsonObject()
      .number("schema", kReportSchema)
      .text("node", audit.node)
      .text("time", rfc3339(audit.time));
}

JsonObject omitted_json(const OmittedFindings& omitted) {
  return JsonObject()
      .text("kind", name_of(omitted.kind))
      .text("severity", name_of(omitted.severity))
      .flag("ignored", omitted.ignored)
      .number("count", static_cast<std::int64_t>(omitted.count));
}

JsonObject cpu_json(const CpuReport& cpu, const CpuUsage* usage) {
  JsonObject json;
  json.number("cpu", cpu.cpu)
      .number("core", cpu.place.core)
      .number("socket", cpu.place.socket)
      .number("numa_node", cpu.place.numa_node)
      .text("pool", name_of(cpu.pool))
      .flag("isolated", cpu.isolated)
      .text_if_set("namespace", cpu.holder.pod.ns)
      .text_if_set("pod", cpu.holder.pod.name)
      .text_if_set("pod_uid", cpu.pod_uid)
      .text_if_set("container", cpu.holder.container)
      .text_if_set("epp", cpu.epp)
      .text_if_set("wanted_epp", cpu.wanted_epp)
      .text_if_set("governor", cpu.governor);
  if (usage != nullptr) {
    JsonObject seconds;
    for (std::size_t by = 0; by < kUsedByNames.size(); ++by) {
      seconds.raw(kUsedByNames.at(by), fmt::format("{}", to_seconds(usage->time.at(by))));
    }
    json.object("seconds", seconds);
  }
  return json;
}

}  // namespace

JsonObject finding_json(const Finding& finding) {
  JsonObject json;
  json.text("id", finding.id())
      .text("kind", name_of(finding.kind))
      .text("severity", name_of(finding.severity))
      .text("since", rfc3339(finding.since))
      .text_if_set("cpus", finding.cpus.str());
  for (const FindingField& field : kFindingFields) {
    json.text_if_set(field.name, finding.*field.member);
  }
  if (finding.ignored) {
    json.flag("ignored", true)
        .text("ignore_reason", finding.ignored->reason)
        .text("ignore_expires", rfc3339(finding.ignored->expires));
  }
  return json.text("message", finding.full_message()).text("advice", finding.advice);
}

JsonObject findings_json(const Audit& audit) {
  JsonObject sources;
  for (const Source source : audit.scope) {
    const SourceStatus& status = audit.sources[source];
    sources.object(name_of(source),
                   JsonObject().text("state", name_of(status.state)).text("detail", status.detail));
  }
  JsonObject checks;
  JsonObject reasons;
  for (const auto& [kind, why_skipped] : audit.checks) {
    checks.text(kind, why_skipped.empty() ? "ran" : "skipped");
    reasons.text_if_set(kind, why_skipped);
  }
  JsonObject json = heading(audit);
  json.object("sources", sources)
      .object("checks", checks)
      .object("skipped_because", reasons)
      .text_if_set("ignore_file_error", audit.ignore_file_error.value_or(""))
      .objects("findings", audit.findings, finding_json);
  if (!audit.omitted.empty()) {
    json.objects("omitted_findings", audit.omitted, omitted_json);
  }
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
  std::vector<std::string> cpus;
  cpus.reserve(audit.cpus.size());
  for (const CpuReport& cpu : audit.cpus) {
    cpus.push_back(cpu_json(cpu, find_in(usage.cpus, cpu.cpu)).str());
  }
  return heading(audit).text("offline", audit.offline.str()).raw("cpus", json_array(cpus));
}

}  // namespace cpuwarden
