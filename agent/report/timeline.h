// The latest report and a few earlier ones. Reports are shared and never change, so keeping them
// costs the loop nothing, and a rate is worked out only when someone asks for it.
#pragma once

#include <array>
#include <optional>

#include "agent/report/report.h"

namespace cpuwarden {

struct Reading {
  Report report;
  Instant observed_at;
  Instant audited_at;
};

struct Timeline {
  Reading latest;
  // Both hold the older reading first. An entry is empty until there have been enough readings.
  std::array<Reading, 2> ticks;   // about a second apart
  std::array<Reading, 2> audits;  // ten seconds apart or more
  std::optional<Instant> first_audit_at;

  void add(Report report, Instant now);
};

}  // namespace cpuwarden
