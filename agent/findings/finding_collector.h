#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include "agent/findings/ignore_rules.h"

namespace cpuwarden {

// Decides which findings keep their details once a check has too many.
struct DetailPolicy {
  std::set<std::uint64_t> detailed;  // the keys of those that have them now, and keep them
  IgnoreRules ignore_rules;
  WallTime now;
};

// Takes in what one check finds, and keeps only a digest of the findings past the bound.
class FindingCollector {
 public:
  // For each severity, and again for ignored findings, so that a flood hides nothing worse.
  static constexpr std::size_t kMostDetailed = 1000;

  FindingCollector(const DetailPolicy& policy, CheckResult& result)
      : policy_(policy), result_(result) {}

  void add(Finding finding);
  // Must follow the last finding.
  void finish();

 private:
  struct Group {
    std::size_t known = 0;
    std::size_t newcomers = 0;
  };

  Group& group_of(const FindingDigest& digest);

  const DetailPolicy& policy_;
  CheckResult& result_;
  std::vector<FindingDigest> kept_;  // one for each of the result's findings
  std::array<Group, kSeverityNames.size() + 1> groups_;
};

}  // namespace cpuwarden
