// The only code that writes to sysfs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/correct/epp_plan.h"
#include "agent/correct/journal.h"
#include "agent/io/host_paths.h"
#include "agent/model/correction.h"

namespace cpuwarden {

struct Snapshot;

// Journals, writes once and reads back. Records in `snapshot` what each CPU now holds and what
// was refused. A failure is returned once for each CPU and cause. The journal's sync takes time, so
// `replan` is called after it, and only the changes that it still returns are made.
std::vector<Correction> apply_epp(const std::vector<EppChange>& changes,
                                  const std::function<std::vector<EppChange>()>& replan,
                                  const HostPaths& paths, Journal& journal, Snapshot& snapshot);

// What apply_epp() would do.
std::vector<Correction> rehearse_epp(const std::vector<EppChange>& changes);

struct Reverted {
  std::vector<Correction> corrections;
  CpuSet changed_by_others;    // left as they are
  bool is_incomplete = false;  // the journal has lost records
};

// Puts back the original value of each CPU that still holds ours.
Reverted revert_epp(const HostPaths& paths, Journal& journal, bool dry_run);

}  // namespace cpuwarden
