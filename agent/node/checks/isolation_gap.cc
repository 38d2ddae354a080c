#include "agent/node/checks/checks.h"
#include "agent/node/derive/stalls/isolation.h"

namespace cpuwarden {

Findings check_isolation_gap(const CpuState& state, const IsolationState& host,
                             const StallState& stalls) {
  Findings findings;
  for (const IsolationSetting& setting : assess_isolation(state, host, stalls)) {
    for (const auto& [severity, cpus] : {std::pair{Severity::kWarning, setting.urgent},
                                         {Severity::kInfo, setting.gap - setting.urgent}}) {
      if (!cpus.empty()) {
        findings.push_back({.subject = fmt::format("{} {}", setting.resource, name_of(severity)),
                            .severity = severity,
                            .cpus = cpus,
                            .per_cpu = true,
                            .resource = std::string(setting.resource),
                            .message = setting.message});
      }
    }
  }
  return findings;
}

}  // namespace cpuwarden
