#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/correct/engine.h"
#include "agent/daemon/agent_options.h"
#include "agent/daemon/changes.h"
#include "agent/daemon/node/audit_schedule.h"
#include "agent/daemon/node/audit_worker.h"
#include "agent/daemon/node/node_input.h"
#include "agent/findings/finding_tracker.h"
#include "agent/node/derive/audit_scope.h"
#include "agent/sources/host/epp_reader.h"

namespace cpuwarden {

// Where the reactor's output goes.
struct ReactorOutput {
  // Hands a job to the audit worker. Its result must come back through finish_audit().
  std::function<void(AuditJob)> submit;
  std::function<void(std::shared_ptr<const Audit>, const FindingChanges&)> publish;
  std::function<void(const Correction&)> report_correction;
};

// Owns the node's snapshot and the findings' clocks, and makes every write. It runs no audit, so
// events are handled while one is under way. One thread makes all calls, and supplies the time.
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
  // Has the next audit come soon, and read everything.
  void ask_for_full_audit(Instant now) { schedule_.mark_node_changed(now); }
  // When the next audit is due. While one is under way, none is.
  [[nodiscard]] Instant next_audit() const {
    return is_auditing_ ? Instant::max() : schedule_.next();
  }
  // Begins to read the node, to the schedule's depth unless one is given.
  void begin_audit(Now now, std::optional<Depth> depth = {});
  // Reads a short part, so that events need not wait for the rest. After the last part it submits
  // a copy of the snapshot.
  void continue_audit(Now now);
  [[nodiscard]] bool is_reading() const { return is_reading_; }
  // Both of those, with no events in between.
  void start_audit(Now now, std::optional<Depth> depth = {});
  // Makes the corrections that are due. If there were any, it has the node checked once more
  // before it publishes the audit.
  void finish_audit(AuditResult result, Now now);

  [[nodiscard]] bool is_correcting() const {
    return engine_.awaits_an_audit() || engine_.is_waiting(lasting_findings(), snapshot_);
  }
  [[nodiscard]] const FindingTracker& tracker() const { return tracker_; }
  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }

 private:
  bool poll(Now now);
  bool note_changes(const InputChanges& changes);
  void reread_pods_and_ledgers();
  void schedule_audit_of(const PodUids& changed, Instant now);
  void derive_changed_pods();
  void end_reading(Now now);
  void read_epp(const CpuSet& cpus, Snapshot& snapshot);
  void submit(bool is_recheck);
  void adopt_details(AuditResult& result);
  void add_unchecked_pods(Audit& audit) const;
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
  bool is_auditing_ = false;
  bool is_reading_ = false;
  bool is_read_ = false;             // and derived; copying it for the worker has parts of its own
  std::optional<TableCopy> tables_;  // dropped if a pod changes, and then made in one step
  Now audit_began_;
  PodUids changed_pods_;           // since the last audit began
  PodUids pending_before_audit_;   // those that had a pending finding then
  PodUids checked_pods_;           // by the audit under way, unless it is of all pods
  PodUids narrowed_pods_;          // they may share a finding about a cgroup above them
  bool has_lost_changes_ = false;  // too many pods have changed for `changed_pods_`
  bool has_lost_changes_before_audit_ = false;
  std::map<std::string, Instant> settles_at_;  // a changed pod is read up to an audit after that
  NodeWideInputs checked_inputs_;
  std::shared_ptr<const Audit> last_audit_ = std::make_shared<Audit>();
  std::map<std::string, Instant> confirm_pod_at_;  // by UID
  bool saves_findings_ = false;
  bool could_save_ = true;
};

}  // namespace cpuwarden
