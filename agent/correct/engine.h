#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "agent/correct/correct_options.h"
#include "agent/correct/engine_context.h"
#include "agent/correct/file_repairer.h"
#include "agent/correct/journal.h"
#include "agent/correct/repair_queue.h"
#include "agent/report/report.h"

namespace cpuwarden {

// Runs the correctors that --correct names. It owns the lock, the journal, the dry run, the ignore
// rules, the last read before a write, and the counts.
class CorrectionEngine {
 public:
  CorrectionEngine(const CorrectOptions& options, EngineContext context);

  // For `fix`: turns on this corrector, for this one finding and with a journal of its own.
  void correct_only(const Corrector& corrector, std::string finding_id);

  // Takes the lock if it is not held yet. While this fails, nothing is corrected.
  Status prepare(const Snapshot& snapshot);
  // Collects the repairs that have ended, and restores a damaged journal. True if either changes
  // what an audit would report.
  bool poll(Instant now);
  // Makes the corrections that are due. `lasting` are the open findings, and may be empty to make
  // only those that need no grace. True if it tried to write to the node.
  bool correct(const Findings& lasting, const Snapshot& snapshot);
  // The same for the correctors that repair files, after an audit. The next audit shows the result.
  void repair_files(const Findings& lasting, const Snapshot& snapshot);
  [[nodiscard]] bool awaits_an_audit() const;
  // True while a repair is under way, or a write waits for a controller to follow a repair.
  [[nodiscard]] bool is_waiting(const Findings& lasting, const Snapshot& snapshot) const;

  // The corrections made since the last call.
  std::vector<Correction> take_corrections() { return std::exchange(made_, {}); }
  [[nodiscard]] const CorrectionCounts& counts() const { return counts_; }

 private:
  struct Enabled {
    const Corrector& corrector;
    std::optional<RepairQueue> repairs;
    std::optional<FileRepairer> files;
    std::vector<Change> rehearsed;  // a dry run reports each change once
  };

  void enable(const Corrector& corrector);
  [[nodiscard]] Findings findings_for(const Corrector& corrector, const Findings& findings) const;
  [[nodiscard]] bool may_act() const { return is_prepared_ && journal_status_; }
  [[nodiscard]] Status refuse_contradictions() const;
  Status open_journal(const Snapshot& snapshot);
  bool keep_journal(Instant now);
  [[nodiscard]] CpuSet ignored_cpus(const Corrector& corrector, const CpuSet& lasting,
                                    const Snapshot& snapshot) const;
  [[nodiscard]] std::vector<Change> plan(const Corrector& corrector, const Findings& lasting,
                                         const Snapshot& snapshot) const;
  bool write_node(Enabled& enabled, const NodeWrite& write, const Findings& lasting,
                  const Snapshot& snapshot);
  Attempts apply(const Corrector& corrector, const NodeWrite& write, const Findings& lasting,
                 Journal& journal, const Snapshot& snapshot) const;
  bool collect_repairs(Instant now);
  void count(const std::vector<Correction>& corrections);

  bool dry_run_;
  EngineContext context_;
  std::list<Enabled> enabled_;
  std::string only_finding_;
  bool is_prepared_ = false;
  std::optional<Journal> journal_;  // there is none in a dry run
  Status journal_status_;
  Instant keep_journal_at_;
  std::vector<Correction> made_;
  CorrectionCounts counts_;
};

}  // namespace cpuwarden
