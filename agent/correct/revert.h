#pragma once

#include <string>
#include <vector>

#include "agent/correct/journal.h"

namespace cpuwarden {

// A journalled write that is not undone, although nothing failed.
struct LeftAlone {
  std::string action;
  std::string target;
  std::string reason;
};

struct Reverted {
  std::vector<Correction> corrections;
  CpuSet changed_by_others;  // these CPUs keep their EPP
  std::vector<LeftAlone> left;
  bool is_incomplete = false;  // a journal has lost records
};

struct RevertOptions {
  bool dry_run = false;
  bool undoes_repairs = false;  // of cpusets and quotas, which puts their faults back
};

// Puts back the original value of each journalled target that still holds the agent's value. Where
// two journals wrote one target in turn, the later write is undone first.
Reverted revert_all(const std::vector<Journal*>& journals, const HostPaths& paths,
                    RevertOptions options);

}  // namespace cpuwarden
