#include "exporters/isolation_report.h"

#include "agent/node/derive/remedies/remedies.h"
#include "agent/node/derive/stalls/isolation.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

constexpr int kIsolationSchema = 1;

SettingView view_of(const IsolationSetting& setting, const std::string& blindness,
                    const NodeTraits& node) {
  const std::string resource(setting.resource);
  if (const std::string& why = blindness.empty() ? setting.unknown_because : blindness;
      !why.empty()) {
    return {.resource = resource,
            .state = "unknown",
            .message = why,
            .error = setting.is_unreadable ? why : ""};
  }
  if (setting.gap.empty()) {
    return {.resource = resource, .state = "ok", .age = setting.age};
  }
  return {.resource = resource,
          .state = "gap",
          .severity =
              std::string(name_of(setting.urgent.empty() ? Severity::kInfo : Severity::kWarning)),
          .cpus = setting.gap,
          .message = setting.message,
          .remedy = remedy_for_setting(resource, setting.gap, node),
          .age = setting.age};
}

// Empty unless the CPUs that the settings are held against could not be read.
std::string blindness_of(const Sources& sources) {
  for (const Source source : {Source::kTopology, sources.deciding_source(Source::kKubeletCpu)}) {
    if (sources.failed(source) || (source == Source::kTopology && !sources.ok(source))) {
      return fmt::format("{} can't be read: {}", name_of(source), sources[source].detail);
    }
  }
  return {};
}

}  // namespace

JsonObject isolation_json(const Audit& audit) {
  IsolationAnswer answer{
      .node = audit.node, .housekeeping = audit.housekeeping, .error = blindness_of(audit.sources)};
  for (const CpuReport& cpu : audit.cpus) {
    if (cpu.pool == Pool::kExclusive) {
      answer.exclusive.add(cpu.cpu);
    }
  }
  if (audit.isolation) {
    for (const IsolationSetting& setting : *audit.isolation) {
      answer.settings.push_back(view_of(setting, answer.error, *audit.traits));
    }
  }
  return to_wire(answer, JsonObject().number("schema", kIsolationSchema));
}

}  // namespace cpuwarden
