#pragma once

#include <vector>

#include "agent/app/corrector.h"
#include "agent/app/epp_reader.h"
#include "agent/model/finding_tracker.h"

namespace cpuwarden {

// The half of an audit that decides: from a Snapshot to findings and corrections. It takes its time
// from the snapshot, and touches only EPP, the state folder and `api`.
class Judge {
 public:
  // `api` is null without an API server. `read_ledger` reads the CPU checkpoint before each write.
  Judge(const Options& options, ApiQueue* api, LedgerReader read_ledger);

  // Takes over what an earlier process had open in this boot.
  void resume(const std::vector<Finding>& findings, Now now, Snapshot& snapshot);
  // Before anything is read. True if the ignore file or the journal has changed, or a repair has
  // ended.
  bool catch_up(Now now);

  // An audit's steps, on a derived snapshot. `rewritten` are CPUs whose EPP was seen written.
  void sweep_epp(const CpuSet& rewritten, Snapshot& snapshot);
  Audit conclude(Snapshot& snapshot);
  // The fast path, after a change: corrects what needs no wait.
  void respond(const CpuSet& rewritten, Snapshot& snapshot);

  // Those made since the last call.
  std::vector<Correction> take_corrections() { return corrector_.take(); }
  [[nodiscard]] bool is_correcting(const Snapshot& snapshot) const;
  [[nodiscard]] const FindingTracker& tracker() const { return tracker_; }

 private:
  void read_epp(const CpuSet& cpus, Snapshot& snapshot);
  void confirm_objects(const Snapshot& snapshot);
  std::vector<CheckResult> check(const Snapshot& snapshot);
  [[nodiscard]] std::vector<Finding> open_findings(WallTime now) const;

  const Options& options_;
  ApiQueue* api_;
  EppReader epp_reader_;
  IgnoreFile ignore_file_;
  Corrector corrector_;
  FindingTracker tracker_;
  std::map<std::string, Instant> confirm_pod_at_;  // by UID
};

}  // namespace cpuwarden
