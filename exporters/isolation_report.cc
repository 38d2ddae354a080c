#include "exporters/isolation_report.h"

#include "agent/node/derive/stalls/isolation.h"

namespace cpuwarden {
namespace {

constexpr int kIsolationSchema = 1;

JsonObject setting_json(const IsolationSetting& setting) {
  JsonObject json;
  json.text("resource", setting.resource);
  if (!setting.unknown_because.empty()) {
    return json.text("state", "unknown").text("message", setting.unknown_because);
  }
  if (setting.gap.empty()) {
    return json.text("state", "ok");
  }
  return json.text("state", "gap")
      .text("severity", name_of(setting.urgent.empty() ? Severity::kInfo : Severity::kWarning))
      .text("cpus", setting.gap.str())
      .text("message", setting.message)
      .text("advice", setting.advice)
      .text_if_set("command", setting.command)
      .text_if_set("boot_parameter", setting.boot_parameter);
}

// Empty unless the settings, or the CPUs that they are held against, could not be read.
std::string blindness_of(const Sources& sources) {
  for (const Source source :
       {Source::kTopology, sources.standing_for(Source::kKubeletCpu), Source::kIsolation}) {
    if (sources.failed(source) || (source == Source::kTopology && !sources.ok(source))) {
      return fmt::format("{} can't be read: {}", name_of(source), sources[source].detail);
    }
  }
  return {};
}

}  // namespace

JsonObject isolation_json(const Audit& audit) {
  CpuSet exclusive;
  for (const CpuReport& cpu : audit.cpus) {
    if (cpu.pool == Pool::kExclusive) {
      exclusive.add(cpu.cpu);
    }
  }
  std::vector<IsolationSetting> settings =
      audit.isolation ? *audit.isolation : std::vector<IsolationSetting>();
  const std::string blindness = blindness_of(audit.sources);
  for (IsolationSetting& setting : settings) {
    setting.unknown_because = blindness.empty() ? setting.unknown_because : blindness;
  }
  JsonObject json;
  json.number("schema", kIsolationSchema)
      .text("node", audit.node)
      .text("exclusive_cpus", exclusive.str())
      .text("housekeeping_cpus", audit.housekeeping.str())
      .text_if_set("error", blindness)
      .objects("settings", settings, setting_json);
  return json;
}

}  // namespace cpuwarden
