#include "agent/daemon/node/news_filter.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {
namespace {

// So that a flood of findings can't fill memory. Those beyond are told of as they come and go.
constexpr std::size_t kMostLastingStates = 1000;

bool is_untuned_setting(const Finding& finding) {
  return finding.kind == Kind::kIsolationGap && finding.severity == Severity::kInfo &&
         finding.counts();
}

std::string state_of(const Finding& finding) {
  return is_untuned_setting(finding) ? "untuned" : finding.id();
}

Finding all_untuned_settings(const Audit& audit) {
  Finding all{.kind = Kind::kIsolationGap,
              .severity = Severity::kInfo,
              .remedy = remedy("see-isolation", {{"node", audit.node}})};
  std::vector<std::string> resources;
  for (const Finding& finding : audit.findings) {
    if (is_untuned_setting(finding)) {
      all.cpus |= finding.cpus;
      resources.push_back(finding.resource);
    }
  }
  all.message = "The host is not tuned for pinned CPUs in " + join(resources, ", ");
  return all;
}

}  // namespace

FindingChanges NewsFilter::filter(FindingChanges changes, const Audit& audit, Instant now) {
  const auto is_lasting = [&](const Finding& finding) {
    return finding.severity == Severity::kInfo &&
           (told_.size() < kMostLastingStates || told_.contains(state_of(finding)));
  };
  std::erase_if(changes.closed, [&](const Finding& finding) {
    const bool is_held_back = is_lasting(finding);
    if (is_held_back) {  // it may have opened before a restart
      told_.try_emplace(state_of(finding), Told{finding, now});
    }
    return is_held_back;
  });
  for (Finding& finding : std::exchange(changes.opened, {})) {
    const std::string state = state_of(finding);
    if (!is_lasting(finding)) {
      told_.erase(state);
      changes.opened.push_back(std::move(finding));
    } else if (!told_.contains(state)) {
      changes.opened.push_back(is_untuned_setting(finding) ? all_untuned_settings(audit) : finding);
      told_[state] = {changes.opened.back(), now};
    }
  }
  for (const Finding& finding : audit.findings) {
    if (const auto told = told_.find(state_of(finding)); told != told_.end()) {
      told->second.seen_at = now;
    }
  }
  std::erase_if(told_, [&](const auto& entry) {
    const bool has_ended = now - entry.second.seen_at >= kQuietFor;
    if (has_ended) {
      changes.closed.push_back(entry.second.finding);
    }
    return has_ended;
  });
  return changes;
}

}  // namespace cpuwarden
