#pragma once

#include <map>
#include <optional>
#include <vector>

#include "agent/app/epp_reader.h"
#include "agent/app/options.h"
#include "agent/correct/journal.h"
#include "agent/correct/workload_corrector.h"
#include "agent/model/report.h"

namespace cpuwarden {

// Makes the corrections that --correct allows, in the order that they must come, and counts them.
class Corrector {
 public:
  // `ignored` is read at each use, so it may change.
  Corrector(const Options& options, const IgnoreRules& ignored, EppReader& epp_reader,
            ApiQueue* api, LedgerReader read_ledger);

  // Takes the lock if it is not held yet. While this fails, the agent only audits.
  Status prepare(Snapshot& snapshot);
  // Writes the journal again if someone has damaged it. True if that starts or stops corrections.
  bool keep_journal(Instant now);
  // `overdue` are the CPUs whose drift has outlasted the grace. True if it tried anything.
  bool correct_epp(const CpuSet& overdue, Snapshot& snapshot);
  void repair_workloads(const std::vector<Finding>& open, const Snapshot& snapshot);
  // True if a repair has ended.
  bool collect_repairs(Instant now);
  // A repair is under way, or the manager is being given time to follow one.
  [[nodiscard]] bool is_waiting(const CpuSet& overdue, const Snapshot& snapshot) const;

  // Those made since the last call.
  std::vector<Correction> take() { return std::exchange(made_, {}); }
  [[nodiscard]] const CorrectionCounts& counts() const { return counts_; }

 private:
  [[nodiscard]] bool may_act() const { return is_prepared_ && journal_status_; }
  [[nodiscard]] Status refuse_contradictions() const;
  Status open_journal(Snapshot& snapshot);
  void reread_ledger(Snapshot& snapshot) const;
  [[nodiscard]] CpuSet ignored_drift(const CpuSet& overdue, const Snapshot& snapshot) const;
  std::vector<EppChange> plan(const CpuSet& overdue, const Snapshot& snapshot);
  void count(const std::vector<Correction>& corrections);

  const Options& options_;
  const IgnoreRules& ignored_;
  EppReader& epp_reader_;
  LedgerReader read_ledger_;
  bool is_prepared_ = false;
  std::optional<Journal> journal_;  // none in a dry run
  Status journal_status_;
  Instant keep_journal_at_;
  std::optional<WorkloadCorrector> workloads_;
  std::map<int, EppChange> told_;  // a dry run tells of each change once
  CpuSet ignored_leaks_;           // in power workloads; no repair of these is to come
  std::vector<Correction> made_;
  CorrectionCounts counts_;
};

}  // namespace cpuwarden
