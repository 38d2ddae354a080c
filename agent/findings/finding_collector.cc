#include "agent/findings/finding_collector.h"

#include <utility>

namespace cpuwarden {

FindingCollector::Group& FindingCollector::group_of(const FindingDigest& digest) {
  return digest.ignored ? groups_.back() : groups_.at(std::to_underlying(digest.severity));
}

void FindingCollector::add(Finding finding) {
  finding.kind = result_.kind;
  finding.ledger = result_.ledger;
  FindingDigest digest = FindingDigest::of(finding);
  digest.ignored = !policy_.ignore_rules.empty() &&
                   !mark_ignored({finding}, policy_.ignore_rules, policy_.now).front().counts();
  Group& group = group_of(digest);
  if (policy_.detailed.contains(digest.key)) {
    ++group.known;
  } else if (group.known + group.newcomers < kMostDetailed) {
    ++group.newcomers;
  } else {
    result_.digests.push_back(digest);
    return;
  }
  kept_.push_back(digest);
  result_.findings.push_back(std::move(finding));
}

// Newcomers may have taken the room of known findings that came after them.
void FindingCollector::finish() {
  Findings detailed;
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    Group& group = group_of(kept_[i]);
    if (group.known + group.newcomers > kMostDetailed && !policy_.detailed.contains(kept_[i].key)) {
      --group.newcomers;
      result_.digests.push_back(kept_[i]);
    } else {
      detailed.push_back(std::move(result_.findings[i]));
    }
  }
  result_.findings = std::move(detailed);
}

}  // namespace cpuwarden
