#pragma once

#include <utility>
#include <vector>

#include "agent/correct/engine_context.h"
#include "agent/correct/journal.h"
#include "agent/correct/write_limits.h"

namespace cpuwarden {

// The part of the engine that runs one corrector's FileRepair.
class FileRepairer {
 public:
  // A repair that a person asked for has no limits.
  FileRepairer(const Corrector& corrector, const FileRepair& repair, const EngineContext& context,
               bool has_limits)
      : corrector_(corrector), repair_(repair), context_(context), has_limits_(has_limits) {}

  // `lasting` are the corrector's open findings. With a null `journal` it is a dry run.
  Attempts run(const Findings& lasting, Journal* journal, const Snapshot& snapshot);
  // True if a write was left for the next audit.
  [[nodiscard]] bool is_waiting() const { return is_waiting_; }

 private:
  using Entries = std::map<JournalKey, JournalEntry>;

  [[nodiscard]] Changes plan(const Findings& lasting, const Entries& written,
                             const Snapshot& snapshot) const;
  [[nodiscard]] Changes plan_giving_back(const Entries& written, const Snapshot& snapshot) const;
  [[nodiscard]] Changes plan_following_up(const Changes& made, const Snapshot& snapshot) const;
  void release_lost_targets(Journal& journal, const Snapshot& snapshot) const;
  void keep_to_limits(Changes& changes, const Snapshot& snapshot);
  void keep_confirmed(Changes& changes, const Snapshot& snapshot);
  Attempts rehearse(const Changes& changes);
  // Returns the changes that were made.
  Changes write(const Changes& changes, const std::function<Changes()>& plan_again,
                Journal& journal, const Snapshot& snapshot, Attempts& attempts);
  [[nodiscard]] Attempt compare_and_write(const Change& change) const;

  const Corrector& corrector_;
  const FileRepair& repair_;
  const EngineContext& context_;
  bool has_limits_;
  WriteLimits limits_;
  Changes rehearsed_;  // a dry run reports each change once
  std::vector<std::pair<Change, Instant>> planned_at_;
  bool is_waiting_ = false;
};

}  // namespace cpuwarden
