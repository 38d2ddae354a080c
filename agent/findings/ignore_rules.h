// The operator's rules for findings that are known, and to be left alone for a while.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/findings/finding.h"

namespace cpuwarden {

struct IgnoreRule {
  // By a field's public name. Every field must match one of its patterns.
  std::map<std::string, std::vector<std::string>, std::less<>> patterns;
  std::optional<CpuSet> cpus;
  Silence silence;
};

using IgnoreRules = std::vector<IgnoreRule>;

// Marks those that a rule covers, and moves them to the end. Where a rule names only some CPUs of
// a per-CPU finding, those become a finding of their own.
std::vector<Finding> mark_ignored(std::vector<Finding> findings, const IgnoreRules& rules,
                                  WallTime now);

// The CPUs of `finding` that a rule covers, or may cover once its pod's name is known.
CpuSet cpus_maybe_ignored(const Finding& finding, const IgnoreRules& rules, WallTime now);

}  // namespace cpuwarden
