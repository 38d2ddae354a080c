#include "agent/correct/revert.h"

#include "agent/correct/corrector_table.h"

namespace cpuwarden {
namespace {

Correction unknown_write(const JournalKey& key) {
  return {.action = key.corrector,
          .change = fmt::format("undo the write of corrector {} to {}", key.corrector, key.target),
          .cause = "this release does not know it; revert with the release that made it"};
}

}  // namespace

Reverted revert_all(Journal& journal, const HostPaths& paths, bool dry_run) {
  Reverted reverted{.is_incomplete = journal.is_incomplete()};
  std::map<const Corrector*, Attempts> attempts;
  for (const auto entries = journal.entries(); const auto& [key, written] : entries) {
    const Corrector* corrector = corrector_named(key.corrector);
    if (corrector == nullptr || !corrector->node_write ||
        corrector->node_write->cpus_of(key.target).empty()) {
      reverted.corrections.push_back(unknown_write(key));
      continue;
    }
    const auto [cpus, value] = corrector->node_write->read(key.target, paths);
    const Change change{key.target, cpus, value.value_or(*written.ours.begin()), written.original};
    bool is_settled = true;
    if (!value) {
      attempts[corrector].emplace_back(change, value.error());
      is_settled = false;
    } else if (*value != written.original && written.ours.contains(*value)) {
      const Attempt attempt =
          dry_run ? Attempt{Outcome::kDryRun} : corrector->node_write->apply(change, paths);
      attempts[corrector].emplace_back(change, attempt);
      is_settled = attempt.outcome == Outcome::kApplied;
    } else if (*value != written.original) {
      reverted.changed_by_others |= cpus;
    }
    if (is_settled && !dry_run) {
      journal.release(key);
    }
  }
  for (const auto& [corrector, made] : attempts) {
    std::ranges::move(to_corrections(*corrector, made), std::back_inserter(reverted.corrections));
  }
  return reverted;
}

}  // namespace cpuwarden
