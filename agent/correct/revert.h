#pragma once

#include <vector>

#include "agent/correct/journal.h"

namespace cpuwarden {

struct Reverted {
  std::vector<Correction> corrections;
  CpuSet changed_by_others;    // these are left as they are
  bool is_incomplete = false;  // the journal has lost records
};

// Puts back the original value of each journalled target that still holds the agent's value.
Reverted revert_all(Journal& journal, const HostPaths& paths, bool dry_run);

}  // namespace cpuwarden
