#include "agent/daemon/node/reactor.h"

#include "agent/daemon/node/saved_findings.h"
#include "agent/io/log.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/history.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

constexpr Duration kStatusLag = 10s;  // how long a pod's status may trail its last task's exit
constexpr Duration kConfirmPodAgain = 1min;

void move_details(PodCgroup& from, PodCgroup& to) {
  to.details = std::move(from.details);
  to.ancestors = std::move(from.ancestors);
  for (auto& [id, container] : from.containers) {
    if (ContainerCgroup* same = find_in(to.containers, id)) {
      same->details = std::move(container.details);
    }
  }
}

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
                        .reread_cpus = std::bind_front(&Reactor::read_epp, this),
                        .reread_ledgers = [&input](Snapshot& snapshot) {
                          input.read_ledgers(snapshot);
                          derive(snapshot);
                        }}) {}

void Reactor::persist_findings(Now now) {
  saves_findings_ = true;
  const auto saved = load_findings(options_.state_folder, snapshot_.host.boot_id);
  if (!saved) {
    log::warn("earlier findings start afresh", {{"cause", saved.error().message}});
    return;
  }
  for (const Finding& finding : *saved) {
    if (finding.since <= now.wall) {  // otherwise the clock was set back, and its age is not known
      tracker_.restore(finding, now);
      restore_history(finding, now, snapshot_);
    }
  }
  last_audit_ = std::make_shared<Audit>(Audit{.findings = *saved});
}

// True if the ignore file or the journal has changed, or a repair has ended.
bool Reactor::poll(Now now) {
  snapshot_.now = now;
  const bool rules_changed = ignore_file_.refresh(now.wall);
  const bool engine_changed = engine_.poll(now.monotonic);
  report_corrections();
  return rules_changed || engine_changed;
}

void Reactor::handle_events(Now now, bool ledger_changed) {
  const bool agent_changed = poll(now);
  const InputChanges changes = input_.read_changes(ledger_changed, snapshot_);
  if (changes.needs_derive) {
    derive(snapshot_);
    read_epp(epp_reader_.with_new_owner(snapshot_) | changes.rewritten_cpus, snapshot_);
    correct({});
  }
  input_.follow_owners(snapshot_);
  if (agent_changed || changes.needs_derive || changes.needs_audit) {
    schedule_.mark_dirty(now.monotonic);
  }
}

void Reactor::start_audit(Now now, std::optional<Depth> depth) {
  poll(now);
  snapshot_.depth = depth.value_or(schedule_.depth_at(now.monotonic));
  schedule_.start(now.monotonic);
  const InputChanges changes = input_.read_all(snapshot_);
  derive(snapshot_);
  input_.follow_owners(snapshot_);
  read_epp(epp_reader_.due_in_sweep(snapshot_) | changes.rewritten_cpus |
               tracker_.due_cpus(Kind::kEppDrift, now.monotonic),
           snapshot_);
  input_.read_intrusions(snapshot_);
  engine_status_ = engine_.prepare(snapshot_);
  is_auditing_ = true;
  output_.submit({snapshot_});
}

void Reactor::finish_audit(AuditResult result, Now now) {
  const Now audited_at = result.job.snapshot.now;
  tracker_.update(result.checks, audited_at);
  snapshot_.now = now;
  if (!result.job.is_recheck) {
    adopt_details(result);
    if (correct(lasting_findings())) {
      AuditJob recheck{.snapshot = snapshot_, .is_recheck = true};
      recheck.snapshot.now = audited_at;  // no finding gets older without a fresh reading
      output_.submit(std::move(recheck));
      return;
    }
  }
  if (ApiQueue* api = input_.api()) {
    confirm_objects(*api);
  }
  schedule_.finish(tracker_.next_due());
  is_auditing_ = false;
  publish(std::move(result.audit));
}

void Reactor::read_epp(const CpuSet& cpus, Snapshot& snapshot) {
  epp_reader_.read(cpus, snapshot);
  apply_captured_statuses(options_, snapshot.sources);
  derive(snapshot);
}

// The next audit starts from these: a light one reuses them, and a failed read keeps them.
void Reactor::adopt_details(AuditResult& result) {
  Snapshot& audited = result.job.snapshot;
  static_cast<NodeDetails&>(snapshot_) = std::move(static_cast<NodeDetails&>(audited));
  for (auto& [uid, theirs] : audited.cgroups) {
    if (PodCgroup* pod = find_in(snapshot_.cgroups, uid)) {
      move_details(theirs, *pod);
    }
  }
  for (const auto& [source, status] : result.new_statuses) {
    snapshot_.sources[source] = status;
  }
  if (!result.new_statuses.empty()) {
    derive(snapshot_);
  }
}

Findings Reactor::lasting_findings() const {
  return mark_ignored(tracker_.open_and_checked(), ignore_file_.rules(), snapshot_.now.wall);
}

bool Reactor::correct(const Findings& lasting) {
  const bool has_written = engine_.correct(lasting, snapshot_);
  report_corrections();
  return has_written;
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
