#pragma once

#include <vector>

#include "agent/history/records.h"
#include "agent/node/state/writes.h"
#include "agent/report/report.h"

namespace cpuwarden {

// What is worth remembering of an audit.

// `change` is "opened", "closed" or "ignored".
HistoryEvent finding_event(const Finding& finding, std::string_view change, WallTime time);
// The findings that count, above info.
std::vector<OpenFinding> open_findings(const Audit& audit);
HistoryEvent correction_event(const Correction& correction, WallTime time);
// The CPUs that were assigned and released, and the containers' cpusets that were rewritten.
std::vector<HistoryEvent> placement_events(const Audit& before, const Audit& after,
                                           const Writes& writes);

}  // namespace cpuwarden
