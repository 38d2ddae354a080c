#pragma once

#include <set>
#include <vector>

#include "agent/findings/finding.h"
#include "agent/findings/finding_collector.h"

namespace cpuwarden {

struct Snapshot;

// Runs every check whose sources are there, and says why each of the others was skipped.
std::vector<CheckResult> run_checks(const Snapshot& snapshot, const std::set<Kind>& disabled = {},
                                    const DetailPolicy& detail = {});

}  // namespace cpuwarden
