#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agent/correct/engine.h"
#include "agent/daemon/agent_options.h"
#include "agent/daemon/changes.h"
#include "agent/daemon/node/audit_schedule.h"
#include "agent/daemon/node/auditor.h"
#include "agent/daemon/node/node_input.h"
#include "agent/findings/finding_tracker.h"
#include "agent/sources/host/epp_reader.h"

namespace cpuwarden {

// Where the reactor's output goes.
struct ReactorOutput {
  // Hands a job to the auditor. Its result must come back through finish_audit().
  std::function<void(AuditJob)> submit;
  std::function<void(std::shared_ptr<const Audit>, const FindingChanges&)> publish;
  std::function<void(const Correction&)> report_correction;
};

// Keeps the latest audit's snapshot current with events, owns the findings' clocks, and makes every
// write. It runs no audit, so events are handled while one is under way. One thread makes all
// calls, and supplies the time.
class Reactor {
 public:
  Reactor(const AgentOptions& options, NodeInput& input, Snapshot first, ReactorOutput output);

  // Takes over the findings that were open earlier in this boot.
  void restore_findings(Now now);
  // The same, and saves them from now on.
  void persist_findings(Now now);
  void correct_only(const Corrector& corrector, std::string finding_id) {
    engine_.correct_only(corrector, std::move(finding_id));
  }

  // Reads what has changed, and makes the corrections that need no grace.
  void handle_events(Now now, bool ledger_changed);
  void request_audit(Instant now) { schedule_.request(now); }
  // Has the next audit read the values that are otherwise rarely read.
  void request_reread() { is_reread_asked_ = true; }
  // When the next audit is due. While one is under way, none is.
  [[nodiscard]] Instant next_audit() const {
    return auditing_ == Auditing::kNo ? schedule_.next() : Instant::max();
  }
  // Reads what only the reactor may, such as EPP and the BPF maps, and submits the job.
  void begin_audit(Now now);
  // Makes the corrections that are due. If there were any, it has the node audited once more
  // before it publishes the audit.
  void finish_audit(AuditResult result, Now now);

  [[nodiscard]] bool is_correcting() const {
    return engine_.awaits_an_audit() || engine_.is_waiting(lasting_findings(), snapshot_);
  }
  [[nodiscard]] const FindingTracker& tracker() const { return tracker_; }
  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }

 private:
  bool poll(Now now);
  NodeChanges read_changes();
  void read_ledgers();
  void update_owners(const CpuSet& rewritten_cpus);
  void read_epp(const CpuSet& cpus);
  void schedule_audit_of(const std::set<std::string>& changed_pods);
  void continue_from(AuditResult& result);
  [[nodiscard]] Findings lasting_findings() const;
  bool correct(const Findings& lasting);
  void repair_files();
  void report_corrections();
  void confirm_objects(ApiQueue& api);
  void publish(Audit audit);
  void save(const Audit& audit, const FindingChanges& changes);

  const AgentOptions& options_;
  NodeInput& input_;
  ReactorOutput output_;
  Snapshot snapshot_;
  EppReader epp_reader_;
  IgnoreFile ignore_file_;
  CorrectionEngine engine_;
  Status engine_status_;
  FindingTracker tracker_;
  AuditSchedule schedule_;
  enum class Auditing : std::uint8_t { kNo, kYes, kAfterCorrection };
  Auditing auditing_ = Auditing::kNo;
  std::set<std::string> changed_pods_;  // since the audit under way began
  std::shared_ptr<const Audit> last_audit_ = std::make_shared<Audit>();
  std::map<std::string, Instant> confirm_pod_at_;  // by UID
  bool saves_findings_ = false;
  bool is_reread_asked_ = false;
  bool could_save_ = true;
};

}  // namespace cpuwarden
