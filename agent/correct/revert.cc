#include "agent/correct/revert.h"

#include <algorithm>
#include <cerrno>

#include "agent/correct/corrector_table.h"
#include "agent/correct/setting_file.h"

namespace cpuwarden {
namespace {

Correction unknown_write(const JournalKey& key) {
  return {.action = key.corrector,
          .change = fmt::format("undo the write of corrector {} to {}", key.corrector, key.target),
          .cause = "this release does not know it; revert with the release that made it"};
}

class Reverter {
 public:
  Reverter(const HostPaths& paths, RevertOptions options) : paths_(paths), options_(options) {}

  void revert(Journal& journal, const JournalKey& key, const JournalEntry& written) {
    const Corrector* corrector = corrector_named(key.corrector);
    bool is_settled = false;
    if (corrector != nullptr && corrector->file_repair) {
      is_settled = revert_file(*corrector, *corrector->file_repair, key.target, written);
    } else if (corrector != nullptr && corrector->node_write &&
               !corrector->node_write->cpus_of(key.target).empty()) {
      is_settled = revert_cpus(*corrector, *corrector->node_write, key.target, written);
    } else {
      reverted_.corrections.push_back(unknown_write(key));
    }
    if (is_settled && !options_.dry_run) {
      journal.release(key);
    }
  }

  Reverted finish() && {
    for (const auto& [corrector, made] : attempts_) {
      std::ranges::move(to_corrections(*corrector, made, paths_),
                        std::back_inserter(reverted_.corrections));
    }
    return std::move(reverted_);
  }

 private:
  // This and the next two return whether the journal can forget the target.
  bool write(const Corrector& corrector, const Change& change,
             Attempt (*apply)(const Change&, const HostPaths&)) {
    const Attempt attempt = options_.dry_run ? Attempt{Outcome::kDryRun} : apply(change, paths_);
    attempts_[&corrector].emplace_back(change, attempt);
    return attempt.outcome == Outcome::kApplied || attempt.outcome == Outcome::kNotNeeded;
  }

  bool revert_cpus(const Corrector& corrector, const NodeWrite& node_write,
                   const std::string& target, const JournalEntry& written) {
    const auto [cpus, value] = node_write.read(target, paths_);
    const Change change{target, cpus, value.value_or(*written.ours.begin()), written.original};
    if (!value) {
      attempts_[&corrector].emplace_back(change, value.error());
      return false;
    }
    if (*value != written.original && written.ours.contains(*value)) {
      return write(corrector, change, node_write.apply);
    }
    reverted_.changed_by_others |= *value != written.original ? cpus : CpuSet{};
    return true;
  }

  bool revert_file(const Corrector& corrector, const FileRepair& repair, const std::string& target,
                   const JournalEntry& written) {
    const auto leave = [&](std::string reason) {
      reverted_.left.push_back({std::string(corrector.name), target, std::move(reason)});
      return true;
    };
    if (!repair.why_final.empty()) {
      return leave(std::string(repair.why_final));
    }
    if (repair.undoing_restores_a_fault && !options_.undoes_repairs) {
      leave("it is a repair; --repairs would put the fault back");
      return false;
    }
    const auto value = repair.read(target, paths_);
    const Change change{.target = target,
                        .from = value.value_or(*written.ours.begin()),
                        .to = written.original,
                        .subject = target};
    if (!value && value.error().code != ENOENT) {
      attempts_[&corrector].emplace_back(change, failure_of(value.error()));
      return false;
    }
    if (!value || *value == written.original) {
      return value || leave("it has gone");
    }
    return written.ours.contains(*value) ? write(corrector, change, repair.apply)
                                         : leave("something else has set it to " + *value);
  }

  const HostPaths& paths_;
  RevertOptions options_;
  Reverted reverted_;
  std::map<const Corrector*, Attempts> attempts_;
};

}  // namespace

Reverted revert_all(const std::vector<Journal*>& journals, const HostPaths& paths,
                    RevertOptions options) {
  struct Record {
    Journal* journal;
    JournalKey key;
    JournalEntry written;
  };
  std::vector<Record> records;
  for (Journal* journal : journals) {
    for (const auto& [key, written] : journal->entries()) {
      records.push_back({journal, key, written});
    }
  }
  std::ranges::stable_partition(records, [&](const Record& record) {
    return std::ranges::any_of(journals, [&](const Journal* other) {
      const JournalEntry* earlier = find_in(other->entries(), record.key);
      return other != record.journal && earlier != nullptr &&
             earlier->ours.contains(record.written.original);
    });
  });
  Reverter reverter(paths, options);
  for (const Record& record : records) {
    reverter.revert(*record.journal, record.key, record.written);
  }
  Reverted reverted = std::move(reverter).finish();
  reverted.is_incomplete = std::ranges::any_of(journals, &Journal::is_incomplete);
  return reverted;
}

}  // namespace cpuwarden
