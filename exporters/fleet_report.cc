#include "exporters/fleet_report.h"

#include <algorithm>

#include "agent/base/version.h"
#include "agent/report/recent_load.h"
#include "agent/wire/findings.h"
#include "agent/wire/verdicts.h"
#include "exporters/json_report.h"

namespace cpuwarden {
namespace {

constexpr double kMostIdleLoad = 0.05;

// Unset if the time of some pinned CPU was not measured.
std::optional<int> count_idle_cpus(const Timeline& timeline) {
  const Audit& audit = *timeline.latest.report.audit;
  if (!audit.sources.ok(Source::kBpf)) {
    return std::nullopt;
  }
  int idle = 0;
  for (const CpuReport& cpu : audit.cpus) {
    if (!cpu.has_owner()) {
      continue;
    }
    const auto load = recent_share(timeline, cpu.cpu, UsedBy::kOwner);
    if (!load) {
      return std::nullopt;
    }
    idle += *load <= kMostIdleLoad ? 1 : 0;
  }
  return idle;
}

CpuCounts count_cpus(const Timeline& timeline) {
  const Audit& audit = *timeline.latest.report.audit;
  const auto in = [&](Pool pool) { return std::ranges::count(audit.cpus, pool, &CpuReport::pool); };
  if (audit.cpus.empty() || in(Pool::kUnknown) > 0) {
    return {};
  }
  return {.online = audit.cpus.size(),
          .pinned = std::ranges::count_if(audit.cpus, &CpuReport::has_owner),
          .leaked = in(Pool::kLeaked),
          .idle = count_idle_cpus(timeline)};
}

AgentStamp stamp_of(const Timeline& timeline, Instant now) {
  return {std::string(version()), (now - timeline.latest.audited_at) / 1s};
}

}  // namespace

JsonObject status_json(const Timeline& timeline, Instant now) {
  return to_wire(stamp_of(timeline, now),
                 to_wire(count_cpus(timeline), findings_json(*timeline.latest.report.audit)));
}

JsonObject admission_json(const Timeline& timeline, Instant now) {
  const Audit& audit = *timeline.latest.report.audit;
  AdmissionAnswer answer{audit.admission};
  for (const CpuReport& cpu : audit.cpus) {
    answer.places.push_back({cpu.cpu, cpu.place.core, cpu.place.socket, cpu.place.numa_node});
  }
  if (!audit.sources.ok(Source::kPods)) {
    answer.requested.reset();
  }
  return to_wire(stamp_of(timeline, now), to_wire(answer, heading_json(audit)));
}

}  // namespace cpuwarden
