#include "agent/findings/finding_tracker.h"

#include <algorithm>
#include <tuple>

#include "agent/findings/finding_collector.h"

namespace cpuwarden {
namespace {

// The key of the single clock of a finding that does not wait CPU by CPU.
constexpr int kWhole = 0;
// With no grace a finding opens at once, so a list of objects that is this recent counts as its
// confirmation.
constexpr Duration kFreshWithoutGrace = 5s;
constexpr Duration kAwaitConfirmation = 250ms;
constexpr Duration kPromptConfirmation = 5s;

CpuSet clocks_of(const Finding& finding) { return finding.per_cpu ? finding.cpus : CpuSet{kWhole}; }

}  // namespace

void FindingTracker::Tracked::see(const FindingDigest& seen, const Finding* detail, Now now) {
  // A restored finding has no `steady`, since that is not saved.
  const bool is_new_fault = seen.steady == 0 ? seen.expected != digest.expected
                                             : digest.steady != 0 && seen.steady != digest.steady;
  if (is_new_fault) {
    clocks.clear();
  }
  digest = seen;
  finding = detail != nullptr ? std::make_unique<Finding>(*detail) : nullptr;
  was_seen = true;
  advance(detail != nullptr ? clocks_of(*detail) : CpuSet{kWhole}, now);
}

void FindingTracker::Tracked::advance(const CpuSet& present, Now now) {
  std::erase_if(clocks, [&](const Clock& clock) {
    return !clock.present && now.monotonic - clock.last_seen > kShortGap;
  });
  for (const int key : present) {
    auto place = std::ranges::lower_bound(clocks, key, {}, &Clock::key);
    Clock& clock = place != clocks.end() && place->key == key
                       ? *place
                       : *clocks.insert(place, {.since = now.wall, .key = key});
    // Only time between two sightings counts, so recurring blips never add up to a finding.
    if (clock.present && !check->is_paused) {
      clock.held += now.monotonic - clock.last_seen;
    }
    clock.last_seen = now.monotonic;
    if (!clock.open && clock.held >= check->grace) {
      clock.lasted_at = check->is_paused ? now.monotonic : clock.lasted_at.value_or(now.monotonic);
      clock.open = check->is_confirmed(*clock.lasted_at);
      // While the API was silent, the finding's time was counted on objects that may have been old.
      if (clock.open && check->grace > 0s &&
          check->confirmed_at > *clock.lasted_at + kPromptConfirmation && !clock.is_second_wait) {
        clock = {.last_seen = now.monotonic, .since = now.wall, .key = key, .is_second_wait = true};
      }
    }
  }
  for (Clock& clock : clocks) {
    clock.present = present.contains(clock.key);
  }
  // Fresh objects refuted these findings, so they had lasted only as long as the cache was old.
  std::erase_if(
      clocks, [](const Clock& clock) { return !clock.present && !clock.open && clock.lasted_at; });
}

bool FindingTracker::CheckState::is_confirmed(Instant lasted_at) const {
  return !confirmed_at || *confirmed_at >= lasted_at - (grace > 0s ? 0s : kFreshWithoutGrace);
}

std::optional<Instant> FindingTracker::Tracked::due(const Clock& clock) const {
  if (check->is_paused || !clock.present || clock.open) {
    return std::nullopt;
  }
  return clock.last_seen + check->grace - clock.held;
}

bool FindingTracker::Tracked::is_pending() const {
  return std::ranges::any_of(clocks, [&](const Clock& clock) { return due(clock).has_value(); });
}

std::optional<Finding> FindingTracker::Tracked::lasted() const {
  CpuSet keys;
  WallTime since = WallTime::max();
  for (const Clock& clock : clocks) {
    if (clock.present && clock.open) {
      keys.add(clock.key);
      since = std::min(since, clock.since);
    }
  }
  if (keys.empty() || !finding) {
    return std::nullopt;
  }
  Finding shown = *finding;
  shown.since = since;
  if (shown.per_cpu) {
    shown.cpus = keys;
  }
  return shown;
}

FindingTracker::CheckState& FindingTracker::check_of(Kind kind, const std::string& ledger) {
  return checks_.try_emplace({kind, ledger}, CheckState{.kind = kind}).first->second;
}

void FindingTracker::update(const std::vector<CheckResult>& results, Now now) {
  const Duration elapsed = now.monotonic - last_update_.value_or(now.monotonic);
  last_update_ = now.monotonic;

  std::set<const CheckState*> skipped;
  for (const CheckResult& result : results) {
    CheckState& check = check_of(result.kind, result.ledger);
    if (!result.ran() && !result.retired) {
      skipped.insert(&check);
      continue;
    }
    check.grace = result.grace;
    check.confirmed_at = result.confirmed_at;
    const auto see = [&](const FindingDigest& digest, const Finding* detail) {
      Tracked& tracked = tracked_[digest.key];
      tracked.check = &check;
      tracked.see(digest, detail, now);
    };
    for (const Finding& finding : result.findings) {
      see(FindingDigest::of(finding), &finding);
    }
    for (const FindingDigest& digest : result.digests) {
      see(digest, nullptr);
    }
  }
  for (auto& [key, tracked] : tracked_) {
    if (skipped.contains(tracked.check)) {
      std::ranges::for_each(tracked.clocks, [&](Clock& clock) { clock.last_seen += elapsed; });
    } else if (!std::exchange(tracked.was_seen, false)) {
      tracked.advance({}, now);
    }
  }
  for (auto& [name, check] : checks_) {
    check.is_paused = skipped.contains(&check);
  }
  std::erase_if(tracked_, [](const auto& entry) { return entry.second.clocks.empty(); });
}

bool FindingTracker::restore(const Finding& finding, Now now) {
  CheckState& check = check_of(finding.kind, finding.ledger);
  check.is_paused = true;
  const bool has_room = ++check.restored <= FindingCollector::kMostDetailed;
  Tracked& tracked = tracked_[finding.key()] = {
      .check = &check,
      .digest = FindingDigest::of(finding),
      .finding = has_room ? std::make_unique<Finding>(finding) : nullptr};
  for (const int key : has_room ? clocks_of(finding) : CpuSet{kWhole}) {
    tracked.clocks.push_back({.last_seen = now.monotonic,
                              .since = finding.since,
                              .key = key,
                              .present = true,
                              .open = true});
  }
  return has_room;
}

std::vector<OmittedFindings> FindingTracker::omitted() const {
  std::map<std::tuple<Kind, Severity, bool>, std::size_t> counts;
  for (const auto& [key, tracked] : tracked_) {
    if (!tracked.finding && std::ranges::any_of(tracked.clocks, [](const Clock& clock) {
          return clock.present && clock.open;
        })) {
      ++counts[{tracked.check->kind, tracked.digest.severity, tracked.digest.ignored}];
    }
  }
  std::vector<OmittedFindings> omitted;
  omitted.reserve(counts.size());
  for (const auto& [group, count] : counts) {
    const auto& [kind, severity, ignored] = group;
    omitted.push_back({kind, severity, ignored, count});
  }
  return omitted;
}

// A finding that has gone frees its place among the detailed ones.
std::set<std::uint64_t> FindingTracker::detailed_keys() const {
  std::set<std::uint64_t> keys;
  for (const auto& [key, tracked] : tracked_) {
    if (tracked.finding && std::ranges::any_of(tracked.clocks, &Clock::present)) {
      keys.insert(keys.end(), key);
    }
  }
  return keys;
}

std::map<std::string, bool> FindingTracker::pods() const {
  std::map<std::string, bool> has_open_finding;
  for (const auto& [key, tracked] : tracked_) {
    if (tracked.finding && !tracked.finding->pod_uid.empty()) {
      has_open_finding[tracked.finding->pod_uid] |=
          std::ranges::any_of(tracked.clocks, &Clock::open);
    }
  }
  return has_open_finding;
}

std::vector<Finding> FindingTracker::open() const {
  std::vector<Finding> findings;
  for (const auto& [key, tracked] : tracked_) {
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
  for (const auto& [key, tracked] : tracked_) {
    if (tracked.is_pending()) {
      ids.insert(id_of_key(key));
    }
  }
  return ids;
}

std::size_t FindingTracker::count_pending() const {
  return std::ranges::count_if(tracked_, [](const auto& entry) {
    const FindingDigest& digest = entry.second.digest;
    return entry.second.is_pending() && digest.severity != Severity::kInfo && !digest.ignored;
  });
}

std::optional<Instant> FindingTracker::next_due() const {
  std::optional<Instant> next;
  for (const auto& [key, tracked] : tracked_) {
    for (const Clock& clock : tracked.clocks) {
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
  for (const auto& [key, tracked] : tracked_) {
    for (const Clock& clock : tracked.clocks) {
      since = tracked.due(clock) ? std::max(since, clock.lasted_at) : since;
    }
  }
  return since;
}

std::vector<Finding> FindingTracker::open_and_checked() const {
  std::vector<Finding> findings;
  for (const auto& [key, tracked] : tracked_) {
    if (auto finding = tracked.check->is_paused ? std::nullopt : tracked.lasted()) {
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

CpuSet FindingTracker::due_cpus(Kind kind, Instant now) const {
  CpuSet cpus;
  for (const auto& [key, tracked] : tracked_) {
    for (const Clock& clock : tracked.clocks) {
      if (tracked.finding && tracked.check->kind == kind &&
          tracked.due(clock).value_or(Instant::max()) <= now) {
        cpus |= tracked.finding->per_cpu ? CpuSet{clock.key} : tracked.finding->cpus;
      }
    }
  }
  return cpus;
}

}  // namespace cpuwarden
