#include "agent/correct/file_repairer.h"

#include <algorithm>
#include <cerrno>
#include <set>

#include "agent/correct/setting_file.h"

namespace cpuwarden {
namespace {

constexpr int kMostFollowUps = 3;
constexpr std::size_t kMostJournalEntries = 1024;

Contest contest_over(const Change& change, Instant now) {
  return {.until = now + EppHistory::kPauseWhenContested,
          .pod_uid = change.pod_uid,
          .writer = change.writer,
          .message =
              fmt::format("{} undid the repair of {} {} times within {}, so it pauses for {}",
                          change.writer.empty() ? "Something" : change.writer, change.subject,
                          EppHistory::kMostReversals, format_duration(EppHistory::kReversalWindow),
                          format_duration(EppHistory::kPauseWhenContested))};
}

}  // namespace

// A finding is as old as its audit, so only what the check still sees is repaired.
Changes FileRepairer::plan(const Findings& lasting, const Entries& written,
                           const Snapshot& snapshot) const {
  Changes changes;
  for (Finding& finding : lasting.empty() ? Findings{} : corrector_.check(snapshot)) {
    const auto open = std::ranges::find(lasting, finding.subject, &Finding::subject);
    if (open != lasting.end() && open->counts() && open->expected == finding.expected) {
      finding.cpus &= finding.per_cpu ? open->cpus : finding.cpus;
      std::ranges::move(repair_.plan(finding, snapshot).value_or(Changes{}),
                        std::back_inserter(changes));
    }
  }
  if (repair_.give_back != nullptr && has_limits_) {
    std::ranges::move(plan_giving_back(written, snapshot), std::back_inserter(changes));
  }
  std::set<std::string> targets;
  std::erase_if(changes,
                [&](const Change& change) { return !targets.insert(change.target).second; });
  std::ranges::stable_partition(changes, &Change::goes_first);
  return changes;
}

Changes FileRepairer::plan_giving_back(const Entries& written, const Snapshot& snapshot) const {
  Changes changes;
  for (const auto& [key, entry] : written) {
    if (key.corrector != corrector_.name || entry.ours.size() != 1) {
      continue;
    }
    const std::string& current = *entry.ours.begin();
    if (std::string wanted = repair_.give_back(entry.original, current, snapshot);
        wanted != current) {
      changes.push_back(
          {.target = key.target, .from = current, .to = std::move(wanted), .subject = key.target});
    }
  }
  return changes;
}

// A ledger's keeper may have written a newer value just before the agent wrote, and won't again.
Changes FileRepairer::plan_following_up(const Changes& made, const Snapshot& snapshot) const {
  Changes changes;
  for (Change change : made) {
    change.from = std::exchange(change.to, repair_.wanted_now(change, snapshot));
    if (change.from != change.to) {
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

// Forgets the targets that have gone, and settles those whose write a crash left in doubt.
void FileRepairer::release_lost_targets(Journal& journal, const Snapshot& snapshot) const {
  const auto read = [&](const std::string& target) {
    return repair_.read(target, context_.sources.paths);
  };
  const auto is_gone = [](const Result<std::string>& value) {
    return !value && value.error().code == ENOENT;
  };
  std::erase_if(context_.writes.contests, [&](const auto& entry) {
    return entry.first.first == corrector_.name &&
           (snapshot.now.monotonic >= entry.second.until || is_gone(read(entry.first.second)));
  });
  const bool is_full = journal.entries().size() > kMostJournalEntries;
  std::vector<std::pair<JournalKey, Result<std::string>>> values;
  for (const auto& [key, written] : journal.entries()) {
    if (key.corrector == corrector_.name && (written.ours.size() > 1 || is_full)) {
      values.emplace_back(key, read(key.target));
    }
  }
  for (const auto& [key, value] : values) {
    const std::set<std::string> ours = journal.entries().at(key).ours;
    if (is_gone(value) || (value && !ours.contains(*value))) {
      journal.release(key);
    } else if (value && ours.size() > 1) {
      journal.confirm(key, *value);
    }
  }
}

void FileRepairer::keep_to_limits(Changes& changes, const Snapshot& snapshot) {
  const Instant now = snapshot.now.monotonic;
  const std::size_t room = limits_.room(now);
  std::erase_if(changes, [&](const Change& change) {
    const std::pair key(std::string(corrector_.name), change.target);
    if (repair_.why_final.empty() && limits_.is_undone_too_often(change, now)) {
      context_.writes.contests[key] = contest_over(change, now);
      is_waiting_ = true;  // for the audit that reports it
    }
    return snapshot.contests.contains(key) || limits_.is_backing_off(change, now);
  });
  changes.resize(std::min(changes.size(), room));
}

// The value that is to be replaced was read before the change was planned. So objects that were
// confirmed after that can't lack the edit which explains it.
void FileRepairer::keep_confirmed(Changes& changes, const Snapshot& snapshot) {
  const auto earlier = std::exchange(planned_at_, {});
  std::erase_if(changes, [&](const Change& change) {
    const auto known = std::ranges::find(earlier, change, &std::pair<Change, Instant>::first);
    const Instant since = known != earlier.end() ? known->second : snapshot.now.monotonic;
    if (snapshot.objects_confirmed_at > since) {
      return false;
    }
    planned_at_.emplace_back(change, since);
    context_.api->confirm(since + Duration(1));
    is_waiting_ = true;
    return true;
  });
}

Attempts FileRepairer::rehearse(const Changes& changes) {
  Attempts attempts;
  for (const Change& change : changes) {
    if (std::ranges::count(rehearsed_, change) == 0) {
      attempts.emplace_back(change, Attempt{Outcome::kDryRun});
    }
  }
  rehearsed_ = changes;
  return attempts;
}

Attempt FileRepairer::compare_and_write(const Change& change) const {
  const auto value = repair_.read(change.target, context_.sources.paths);
  if (!value) {
    return failure_of(value.error());
  }
  return *value == change.from ? repair_.apply(change, context_.sources.paths)
                               : Attempt{.outcome = Outcome::kNotNeeded, .read_back = *value};
}

Changes FileRepairer::write(const Changes& changes, const std::function<Changes()>& plan_again,
                            Journal& journal, const Snapshot& snapshot, Attempts& attempts) {
  const Status announced = journal.announce(corrector_.name, changes, snapshot.now.wall);
  // Syncing the journal takes time, in which a pod may have come or gone.
  context_.reread_pods_and_ledgers();
  const Changes still_due = plan_again();
  Changes made;
  for (const Change& change : changes) {
    Attempt attempt{Outcome::kNotNeeded};
    if (!announced) {
      attempt = {.cause = announced.error().message + "; nothing is written without the journal"};
    } else if (std::ranges::count(still_due, change) > 0) {
      attempt = compare_and_write(change);
    }
    const JournalKey key{std::string(corrector_.name), change.target};
    if (announced && attempt.outcome == Outcome::kNotNeeded && !attempt.read_back.empty()) {
      journal.release(key);  // someone else has written the target
    } else if (announced && (attempt.outcome != Outcome::kNotKept || !attempt.read_back.empty())) {
      journal.confirm(key, attempt.read_back.empty() ? change.from : attempt.read_back);
    }
    if (limits_.record(change, attempt, snapshot.now.monotonic) || !has_limits_) {
      attempts.emplace_back(change, attempt);
    }
    if (attempt.outcome == Outcome::kApplied) {
      made.push_back(change);
    }
  }
  return made;
}

Attempts FileRepairer::run(const Findings& lasting, Journal* journal, const Snapshot& snapshot) {
  is_waiting_ = false;
  if (journal == nullptr) {
    return rehearse(plan(lasting, {}, snapshot));
  }
  release_lost_targets(*journal, snapshot);
  Changes changes = plan(lasting, journal->entries(), snapshot);
  if (has_limits_) {
    keep_to_limits(changes, snapshot);
  }
  if (repair_.needs_fresh_objects && snapshot.objects_are_live && context_.api != nullptr) {
    keep_confirmed(changes, snapshot);
  }
  Attempts attempts;
  if (changes.empty()) {
    return attempts;
  }
  const Entries written = journal->entries();  // a copy, from before these writes are announced
  Changes made = write(
      changes, [&] { return plan(lasting, written, snapshot); }, *journal, snapshot, attempts);
  for (int round = 0; repair_.wanted_now != nullptr && !made.empty() && round < kMostFollowUps;
       ++round) {
    context_.reread_pods_and_ledgers();
    const auto plan_again = [&] { return plan_following_up(made, snapshot); };
    changes = plan_again();
    made = changes.empty() ? changes : write(changes, plan_again, *journal, snapshot, attempts);
  }
  return attempts;
}

}  // namespace cpuwarden
