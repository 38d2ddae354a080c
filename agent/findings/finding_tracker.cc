#include "agent/findings/finding_tracker.h"

#include <algorithm>
#include <tuple>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

// The key of the single clock of a finding that does not wait CPU by CPU.
constexpr int kWhole = 0;
// With no grace a finding opens at once, so a list of objects that is this recent counts as its
// confirmation.
constexpr Duration kFreshWithoutGrace = 5s;
constexpr Duration kAwaitConfirmation = 250ms;

CpuSet clocks_of(const Finding& finding) { return finding.per_cpu ? finding.cpus : CpuSet{kWhole}; }

}  // namespace

void FindingTracker::Tracked::advance(const Finding* seen, Now now) {
  if (seen != nullptr) {
    const bool is_new_fault =
        seen->steady.empty() ? seen->expected != finding.expected : seen->steady != finding.steady;
    if (is_new_fault || seen->pod_uid != finding.pod_uid) {
      clocks.clear();
    }
    finding = *seen;
  }
  std::erase_if(clocks, [&](const auto& entry) {
    return !entry.second.present && now.monotonic - entry.second.last_seen > kShortGap;
  });
  const CpuSet present = seen != nullptr ? clocks_of(*seen) : CpuSet{};
  for (const int key : present) {
    Clock& clock = clocks.try_emplace(key, Clock{.since = now.wall}).first->second;
    // Only time between two sightings counts, so recurring blips never add up to a finding.
    if (clock.present && !paused) {
      clock.held += now.monotonic - clock.last_seen;
    }
    clock.last_seen = now.monotonic;
    if (!clock.open && clock.held >= grace) {
      clock.lasted_at = paused ? now.monotonic : clock.lasted_at.value_or(now.monotonic);
      clock.open = is_confirmed(*clock.lasted_at);
    }
  }
  for (auto& [key, clock] : clocks) {
    clock.present = present.contains(key);
  }
  // Fresh objects refuted these, so the time that they had lasted was only the cache's age.
  std::erase_if(clocks, [](const auto& entry) {
    return !entry.second.present && !entry.second.open && entry.second.lasted_at;
  });
  paused = false;
}

bool FindingTracker::Tracked::is_confirmed(Instant lasted_at) const {
  return !confirmed_at || *confirmed_at >= lasted_at - (grace > 0s ? 0s : kFreshWithoutGrace);
}

void FindingTracker::Tracked::pause(Duration elapsed) {
  paused = true;
  for (auto& [key, clock] : clocks) {
    clock.last_seen += elapsed;
  }
}

std::optional<Instant> FindingTracker::Tracked::due(const Clock& clock) const {
  if (paused || !clock.present || clock.open) {
    return std::nullopt;
  }
  return clock.last_seen + grace - clock.held;
}

std::optional<Finding> FindingTracker::Tracked::lasted() const {
  CpuSet keys;
  WallTime since = WallTime::max();
  for (const auto& [key, clock] : clocks) {
    if (clock.present && clock.open) {
      keys.add(key);
      since = std::min(since, clock.since);
    }
  }
  if (keys.empty()) {
    return std::nullopt;
  }
  Finding shown = finding;
  shown.since = since;
  if (shown.per_cpu) {
    shown.cpus = keys;
  }
  return shown;
}

void FindingTracker::update(const std::vector<CheckResult>& results, Now now) {
  const Duration elapsed = now.monotonic - last_update_.value_or(now.monotonic);
  last_update_ = now.monotonic;

  std::map<std::string, const Finding*> seen;
  std::map<std::pair<Kind, std::string_view>, const CheckResult*> by_check;
  for (const CheckResult& result : results) {
    by_check[{result.kind, result.ledger}] = &result;
    for (const Finding& finding : result.findings) {
      const std::string id = finding.id();
      seen[id] = &finding;
      Tracked& tracked = tracked_.try_emplace(id, Tracked{.finding = finding}).first->second;
      tracked.grace = result.grace;
      tracked.confirmed_at = result.confirmed_at;
    }
  }
  for (auto& [id, tracked] : tracked_) {
    const CheckResult* check = value_in(
        by_check, std::pair<Kind, std::string_view>{tracked.finding.kind, tracked.finding.ledger});
    if (check != nullptr && !check->ran() && !check->retired) {
      tracked.pause(elapsed);
    } else {
      tracked.advance(value_in(seen, id), now);
    }
  }
  std::erase_if(tracked_, [](const auto& entry) { return entry.second.clocks.empty(); });
}

void FindingTracker::restore(const Finding& finding, Now now) {
  Tracked& tracked = tracked_[finding.id()] = {.finding = finding, .paused = true};
  for (const int key : clocks_of(finding)) {
    tracked.clocks[key] = {
        .last_seen = now.monotonic, .since = finding.since, .present = true, .open = true};
  }
}

std::vector<Finding> FindingTracker::open() const {
  std::vector<Finding> findings;
  findings.reserve(tracked_.size());
  for (const auto& [id, tracked] : tracked_) {
    if (auto finding = tracked.lasted()) {
      findings.push_back(std::move(*finding));
    }
  }
  std::ranges::sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.severity, a.kind, a.ledger, a.subject) <
           std::tie(a.severity, b.kind, b.ledger, b.subject);
  });
  return findings;
}

std::set<std::string> FindingTracker::pending_ids() const {
  std::set<std::string> ids;
  for (const auto& [id, tracked] : tracked_) {
    for (const auto& [key, clock] : tracked.clocks) {
      if (tracked.due(clock)) {
        ids.insert(id);
      }
    }
  }
  return ids;
}

std::optional<Instant> FindingTracker::next_due() const {
  std::optional<Instant> next;
  for (const auto& [id, tracked] : tracked_) {
    for (const auto& [key, clock] : tracked.clocks) {
      if (const auto due = tracked.due(clock)) {
        const Instant at = clock.lasted_at ? clock.last_seen + kAwaitConfirmation : *due;
        next = std::min(at, next.value_or(at));
      }
    }
  }
  return next;
}

std::optional<Instant> FindingTracker::needs_confirmation_since() const {
  std::optional<Instant> since;
  for (const auto& [id, tracked] : tracked_) {
    for (const auto& [key, clock] : tracked.clocks) {
      since = tracked.due(clock) ? std::max(since, clock.lasted_at) : since;
    }
  }
  return since;
}

std::vector<Finding> FindingTracker::open_and_checked() const {
  std::vector<Finding> findings;
  for (const auto& [id, tracked] : tracked_) {
    if (auto finding = tracked.paused ? std::nullopt : tracked.lasted()) {
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

CpuSet FindingTracker::due_cpus(Kind kind, Instant now) const {
  CpuSet cpus;
  for (const auto& [id, tracked] : tracked_) {
    for (const auto& [key, clock] : tracked.clocks) {
      if (tracked.finding.kind == kind && tracked.due(clock).value_or(Instant::max()) <= now) {
        cpus |= tracked.finding.per_cpu ? CpuSet{key} : tracked.finding.cpus;
      }
    }
  }
  return cpus;
}

}  // namespace cpuwarden
