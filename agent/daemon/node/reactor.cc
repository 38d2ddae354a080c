#include "agent/daemon/node/reactor.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/daemon/node/saved_findings.h"
#include "agent/io/log.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/lifetimes.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/ownership.h"
#include "agent/node/derive/writes.h"

namespace cpuwarden {
namespace {

constexpr Duration kStatusLag = 10s;  // how long a pod's status may trail its last task's exit
constexpr Duration kConfirmPodAgain = 1min;
constexpr Duration kBetweenRereads = 5s;

}  // namespace

Reactor::Reactor(const AgentOptions& options, NodeInput& input, Snapshot first,
                 ReactorOutput output)
    : options_(options),
      input_(input),
      output_(std::move(output)),
      snapshot_(std::move(first)),
      epp_reader_(options.paths, options.sweep_exclusive),
      ignore_file_(options.ignore_file),
      engine_(options, {.sources = options,
                        .disabled_checks = options.disabled_checks,
                        .ignore_rules = ignore_file_.rules(),
                        .api = input.api(),
                        .writes = snapshot_,
                        .reread_cpus = std::bind_front(&Reactor::read_epp, this),
                        .reread_ledgers = std::bind_front(&Reactor::read_ledgers, this),
                        .reread_pods_and_ledgers = [this] {
                          update_owners(read_changes().rewritten_cpus);
                          schedule_.request(snapshot_.now.monotonic);
                        }}) {}

void Reactor::persist_findings(Now now) {
  saves_findings_ = true;
  restore_findings(now);
}

void Reactor::restore_findings(Now now) {
  Audit earlier;
  const Status read = read_saved_findings(
      options_.state_folder, snapshot_.host.boot_id, [&](const Finding& finding) {
        // If the clock was set back, the finding's age is not known.
        const bool has_age = finding.since <= now.wall;
        if (has_age) {
          restore_lifetime(finding, now, snapshot_);
        }
        if (has_age ? tracker_.restore(finding, now)
                    : earlier.findings.size() < FindingCollector::kMostDetailed) {
          earlier.findings.push_back(finding);
        }
      });
  if (!read) {
    log::warn("earlier findings start afresh", {{"cause", read.error().message}});
  }
  last_audit_ = std::make_shared<Audit>(std::move(earlier));
}

// True if the ignore file or the journal has changed, or a repair has ended.
bool Reactor::poll(Now now) {
  snapshot_.now = now;
  const bool rules_changed = ignore_file_.refresh(now.wall);
  const bool engine_changed = engine_.poll(now.monotonic);
  report_corrections();
  return rules_changed || engine_changed;
}

NodeChanges Reactor::read_changes() {
  NodeChanges changes = input_.read_changes(snapshot_);
  if (auditing_ != Auditing::kNo) {
    changed_pods_.insert(changes.pods.begin(), changes.pods.end());
  }
  return changes;
}

void Reactor::read_ledgers() {
  input_.read_ledgers(snapshot_);
  derive(snapshot_);
}

// If a dead pod's CPU has a new owner, the agent must know that before it writes. No event tells of
// a change to some ledgers, but it comes before the new container's cgroup.
void Reactor::update_owners(const CpuSet& rewritten_cpus) {
  read_ledgers();
  read_epp(epp_reader_.with_new_owner(snapshot_) | rewritten_cpus);
}

void Reactor::read_epp(const CpuSet& cpus) {
  epp_reader_.read(cpus, snapshot_);
  apply_captured_statuses(options_, snapshot_.sources);
  derive_epp(snapshot_);
}

void Reactor::handle_events(Now now, bool ledger_changed) {
  const bool agent_changed = poll(now);
  const NodeChanges changes = read_changes();
  if (changes.is_node_wide || ledger_changed || !changes.pods.empty()) {
    update_owners(changes.rewritten_cpus);
    correct({});
  }
  input_.follow_owners(snapshot_);
  if (changes.is_node_wide || ledger_changed || agent_changed) {
    schedule_.request(now.monotonic);
  } else if (!changes.pods.empty()) {
    schedule_audit_of(changes.pods);
  }
}

// A pod that holds nothing and has no finding waits for the next sweep, which adds little to the
// grace. A pending finding is looked at again, so that blips at each sweep don't add up.
void Reactor::schedule_audit_of(const std::set<std::string>& changed_pods) {
  const Instant now = snapshot_.now.monotonic;
  const bool can_wait =
      snapshot_.settings.grace >= AuditSchedule::kSweep && snapshot_.sources.ok(Source::kCgroups);
  const std::map<std::string, bool> has_open_finding = tracker_.pods();
  for (const std::string& uid : changed_pods) {
    if (!can_wait || holds_resources(snapshot_, uid) || value_in(has_open_finding, uid)) {
      schedule_.request(now);
    } else if (has_open_finding.contains(uid)) {
      schedule_.request_follow_up(now);
    }
  }
}

void Reactor::begin_audit(Now now) {
  poll(now);
  schedule_.start(now.monotonic);
  auditing_ = Auditing::kYes;
  input_.read_machine(snapshot_);
  read_ledgers();
  // Each of these readings interrupts a pinned CPU, so whoever asks too often gets the last ones.
  if (std::exchange(is_reread_asked_, false) &&
      now.monotonic - snapshot_.reread_at >= kBetweenRereads) {
    snapshot_.reread_at = now.monotonic;
    read_epp(snapshot_.topology.online);
  }
  read_epp(epp_reader_.due_in_sweep(snapshot_) | tracker_.due_cpus(Kind::kEppDrift, now.monotonic));
  engine_status_ = engine_.prepare(snapshot_);
  input_.follow_owners(snapshot_);
  input_.read_intrusions(snapshot_);

  PodCgroups cgroups = std::exchange(snapshot_.cgroups, {});  // the auditor reads its own
  AuditJob job{snapshot_, {tracker_.detailed_keys(), ignore_file_.rules(), now.wall}};
  snapshot_.cgroups = std::move(cgroups);
  output_.submit(std::move(job));
}

// Takes over what only audits read, and reads again the pods that have changed meanwhile.
void Reactor::continue_from(AuditResult& result) {
  Snapshot& audited = result.node;
  snapshot_.cgroups = std::move(audited.cgroups);
  snapshot_.names = std::move(audited.names);
  static_cast<NodeDetails&>(snapshot_) = std::move(static_cast<NodeDetails&>(audited));
  for (const auto& [source, status] : result.new_statuses) {
    snapshot_.sources[source] = status;
  }
  input_.read_pods(std::exchange(changed_pods_, {}), snapshot_);
  forget_writes_to_gone_cgroups(snapshot_);
  update_owners({});
}

void Reactor::finish_audit(AuditResult result, Now now) {
  // A pod counts as missing from the same moment as its finding does.
  snapshot_.now = result.node.now;
  tracker_.update(result.checks, snapshot_.now);
  continue_from(result);
  snapshot_.now = now;
  if (std::exchange(auditing_, Auditing::kNo) == Auditing::kYes && correct(lasting_findings())) {
    begin_audit(now);
    auditing_ = Auditing::kAfterCorrection;
    return;
  }
  repair_files();
  input_.follow_owners(snapshot_);
  if (ApiQueue* api = input_.api()) {
    confirm_objects(*api);
  }
  schedule_.finish(tracker_.next_due());
  publish(std::move(result.audit));
}

Findings Reactor::lasting_findings() const {
  return mark_ignored(tracker_.open_and_checked(), ignore_file_.rules(), snapshot_.now.wall);
}

bool Reactor::correct(const Findings& lasting) {
  const bool has_written = engine_.correct(lasting, snapshot_);
  report_corrections();
  return has_written;
}

void Reactor::repair_files() {
  engine_.repair_files(lasting_findings(), snapshot_);
  report_corrections();
  if (engine_.awaits_an_audit()) {
    schedule_.request(snapshot_.now.monotonic);
  }
}

void Reactor::report_corrections() {
  std::ranges::for_each(engine_.take_corrections(), output_.report_correction);
}

// A silent watch can invent a finding, by missing a new pod. It can also hide one, by keeping a pod
// that has gone.
void Reactor::confirm_objects(ApiQueue& api) {
  if (const auto since = tracker_.needs_confirmation_since()) {
    api.confirm(*since);
  }
  const Instant now = snapshot_.now.monotonic;
  const std::set<std::string> suspects = pods_running_only_in_api(snapshot_);
  std::erase_if(confirm_pod_at_,
                [&](const auto& entry) { return !suspects.contains(entry.first); });
  for (const std::string& uid : suspects) {
    Instant& due = confirm_pod_at_.try_emplace(uid, now + kStatusLag).first->second;
    if (now >= due) {
      api.confirm(due);
      due = now + kConfirmPodAgain;
    }
  }
}

void Reactor::publish(Audit audit) {
  audit.findings = mark_ignored(tracker_.open(), ignore_file_.rules(), audit.time);
  audit.omitted = tracker_.omitted();
  audit.pending = tracker_.count_pending();
  audit.ignore_file_error = ignore_file_.error();
  audit.corrections = engine_.counts();
  audit.not_correcting_because = engine_status_ ? "" : engine_status_.error().message;
  const FindingChanges changes = FindingChanges::between(*last_audit_, audit);
  if (saves_findings_) {
    save(audit, changes);
  }
  last_audit_ = std::make_shared<Audit>(std::move(audit));
  output_.publish(last_audit_, changes);
}

void Reactor::save(const Audit& audit, const FindingChanges& changes) {
  const std::string& folder = options_.state_folder;
  if (changes.empty() && could_save_ && (audit.findings.empty() || has_saved_findings(folder))) {
    return;
  }
  const Status saved = save_findings(folder, snapshot_.host.boot_id, audit.findings);
  if (std::exchange(could_save_, saved.has_value()) && !saved) {
    log::warn("open findings will not survive a restart; --path.state must be a writable folder",
              {{"cause", saved.error().message}});
  }
}

}  // namespace cpuwarden
