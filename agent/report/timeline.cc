#include "agent/report/timeline.h"

namespace cpuwarden {
namespace {

constexpr Duration kTickSpacing = 900ms;
constexpr Duration kAuditSpacing = 10s;

void keep(const Reading& reading, Duration spacing, std::array<Reading, 2>& kept) {
  if (!kept.back().report.audit || reading.observed_at - kept.back().observed_at >= spacing) {
    kept.front() = std::exchange(kept.back(), reading);
  }
}

}  // namespace

void Timeline::add(Report report, Instant now) {
  const bool is_new_audit = report.audit != latest.report.audit;
  const bool is_new_observation = report.observation != latest.report.observation;
  latest = {.report = std::move(report),
            .observed_at = is_new_observation ? now : latest.observed_at,
            .audited_at = is_new_audit ? now : latest.audited_at};
  if (!latest.report.audit || !latest.report.observation || !latest.report.audit->is_of_a_node()) {
    return;
  }
  first_audit_at = first_audit_at.value_or(now);
  keep(latest, kTickSpacing, ticks);
  if (is_new_audit) {
    keep(latest, kAuditSpacing, audits);
  }
}

}  // namespace cpuwarden
