#pragma once

#include <set>
#include <vector>

#include "agent/findings/finding.h"

namespace cpuwarden {

struct Snapshot;

// Runs every check whose sources are there, and says why each of the others was skipped.
std::vector<CheckResult> run_checks(const Snapshot& snapshot, const std::set<Kind>& disabled = {});

}  // namespace cpuwarden
