#include "agent/daemon/node/reactor.h"

#include <algorithm>

#include "agent/daemon/node/saved_findings.h"
#include "agent/io/log.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/history.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

using Phase = FindingTracker::Phase;

constexpr Duration kStatusLag = 10s;  // how long a pod's status may trail its last task's exit
constexpr Duration kConfirmPodAgain = 1min;
constexpr std::size_t kMostChangedPods = 256;  // with more, the next audit is simply full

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
                        .reread_ledgers =
                            [this](Snapshot& snapshot) {
                              tables_.reset();
                              input_.read_ledgers(snapshot);
                              derive_changed_pods();
                            },
                        .reread_pods_and_ledgers = [this] { reread_pods_and_ledgers(); }}) {}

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
          restore_history(finding, now, snapshot_);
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

// True if they may bear on who owns a CPU.
bool Reactor::note_changes(const InputChanges& changes) {
  const bool is_node_wide =
      changes.is_node_wide ||
      std::ranges::any_of(changes.pods, std::bind_front(bears_on_ownership, std::cref(snapshot_)));
  if (is_node_wide || !changes.pods.empty()) {
    tables_.reset();
  }
  // With a flood of changes it is cheaper to forget which they were.
  if (changed_pods_.size() + changes.pods.size() > kMostChangedPods) {
    has_lost_changes_ = true;
  } else {
    for (const std::string& uid : changes.pods) {
      changed_pods_.insert(uid);
      settles_at_[uid] = snapshot_.now.monotonic + AuditSchedule::kFollowUp;
    }
  }
  if (is_node_wide) {
    derive_changed_pods();
    read_epp(epp_reader_.with_new_owner(snapshot_) | changes.rewritten_cpus, snapshot_);
  }
  return is_node_wide;
}

void Reactor::reread_pods_and_ledgers() {
  InputChanges changes = input_.read_changes(/*ledger_changed=*/true, snapshot_);
  changes.is_node_wide = true;
  note_changes(changes);
  schedule_.mark_node_changed(snapshot_.now.monotonic);
}

void Reactor::handle_events(Now now, bool ledger_changed) {
  const bool agent_changed = poll(now);
  const InputChanges changes = input_.read_changes(ledger_changed, snapshot_);
  const bool is_node_wide = note_changes(changes);
  if (is_node_wide) {
    correct({});
    input_.follow_owners(snapshot_);
  } else {
    input_.follow_cgroups(snapshot_);
  }
  if (is_node_wide || agent_changed || has_lost_changes_) {
    schedule_.mark_node_changed(now.monotonic);
  } else if (!changes.pods.empty()) {
    schedule_audit_of(changes.pods, now.monotonic);
  }
}

// A pod with no finding waits for the next sweep, which adds little to the grace. So does one that
// a single audit has caught starting or stopping, if that sweep comes well within the grace.
void Reactor::schedule_audit_of(const PodUids& changed, Instant now) {
  const auto is_among = [&](const PodUids& pods) {
    return std::ranges::any_of(changed, [&](const std::string& uid) { return pods.contains(uid); });
  };
  const Duration grace = snapshot_.settings.grace;
  if (grace < AuditSchedule::kSweep || tracker_.is_past_bound() ||
      is_among(tracker_.pods(Phase::kOpen))) {
    schedule_.mark_pods_changed(now);
  } else if (is_among(tracker_.pods(Phase::kAny)) &&
             (grace < 2 * AuditSchedule::kSweep || is_among(pending_before_audit_))) {
    schedule_.mark_pending_pods_changed(now);
  }
}

void Reactor::derive_changed_pods() {
  if (has_lost_changes_ || has_lost_changes_before_audit_) {
    derive(snapshot_);
    return;
  }
  PodUids pods = changed_pods_;
  if (is_reading_) {  // the end of the reading derives these, and they may be many
    pods.insert(snapshot_.reread_pods.begin(), snapshot_.reread_pods.end());
  }
  derive_changes(pods, snapshot_);
}

void Reactor::begin_audit(Now now, std::optional<Depth> depth) {
  poll(now);
  audit_began_ = now;
  has_lost_changes_before_audit_ = std::exchange(has_lost_changes_, false);
  snapshot_.depth = has_lost_changes_before_audit_
                        ? Depth::kFull
                        : depth.value_or(schedule_.depth_at(now.monotonic));
  // The findings past the bound name no pod.
  snapshot_.has_all_pods = snapshot_.depth == Depth::kFull || tracker_.is_past_bound();
  snapshot_.is_routine =
      !depth && !has_lost_changes_before_audit_ && schedule_.is_routine_at(now.monotonic);
  snapshot_.reread_pods = pending_before_audit_ = tracker_.pods(Phase::kPending);
  for (const auto& [uid, settles_at] : settles_at_) {
    snapshot_.reread_pods.insert(uid);
  }
  std::erase_if(settles_at_, [&](const auto& pod) { return pod.second <= now.monotonic; });
  changed_pods_.clear();
  input_.begin_audit(snapshot_);
  schedule_.start(now.monotonic, snapshot_.depth);
  is_auditing_ = is_reading_ = true;
}

void Reactor::continue_audit(Now now) {
  snapshot_.now = now;
  if (tables_ && tables_->copy_next(snapshot_)) {
    return;
  }
  if (std::exchange(is_read_, false)) {
    if (!changed_pods_.empty() || has_lost_changes_) {
      derive_changed_pods();
    }
    engine_status_ = engine_.prepare(snapshot_);
    is_reading_ = false;
    submit(/*is_recheck=*/false);
  } else if (!input_.read_next_part(snapshot_)) {
    end_reading(now);
  }
}

void Reactor::end_reading(Now now) {
  if (snapshot_.depth == Depth::kFull) {
    derive(snapshot_);
    has_lost_changes_before_audit_ = false;
  } else {
    derive_changed_pods();
  }
  input_.follow_owners(snapshot_);
  if (snapshot_.depth != Depth::kChanges) {
    read_epp(epp_reader_.due_in_sweep(snapshot_) |
                 tracker_.due_cpus(Kind::kEppDrift, audit_began_.monotonic),
             snapshot_);
    input_.read_intrusions(snapshot_);
    if (const auto inputs = NodeWideInputs::of(snapshot_);
        std::exchange(checked_inputs_, inputs) != inputs &&
        (snapshot_.depth != Depth::kFull || snapshot_.is_routine)) {
      begin_audit(now, Depth::kFull);
      return;
    }
  }
  is_read_ = true;
  if (snapshot_.has_all_pods) {
    tables_.emplace();
  }
}

void Reactor::start_audit(Now now, std::optional<Depth> depth) {
  begin_audit(now, depth);
  while (is_reading_) {
    continue_audit(now);
  }
}

void Reactor::submit(bool is_recheck) {
  // Pods that changed while the node was being read have lost their details.
  snapshot_.reread_pods.insert(changed_pods_.begin(), changed_pods_.end());
  checked_pods_ = pods_to_check(snapshot_, tracker_.pods(Phase::kAny));
  checked_pods_.insert(narrowed_pods_.begin(), narrowed_pods_.end());
  AuditJob job{
      .snapshot = copy_for_audit(snapshot_, checked_pods_,
                                 std::exchange(tables_, std::nullopt).value_or(TableCopy())),
      .detail = {tracker_.detailed_keys(), ignore_file_.rules(), audit_began_.wall},
      .is_recheck = is_recheck};
  job.snapshot.now = audit_began_;  // no finding gets older than its reading
  output_.submit(std::move(job));
}

void Reactor::finish_audit(AuditResult result, Now now) {
  snapshot_.now = now;
  // A source's state bears on every pod.
  if (const Snapshot& audited = result.job.snapshot;
      audited.depth != Depth::kFull && (!result.new_statuses.empty() || audited.needs_all_pods)) {
    begin_audit(now, Depth::kFull);
    return;
  }
  tracker_.update(result.checks, result.job.snapshot.now);
  if (!result.job.is_recheck) {
    adopt_details(result);
    if (correct(lasting_findings())) {
      submit(/*is_recheck=*/true);
      return;
    }
  }
  repair_files();
  if (!result.job.snapshot.has_all_pods) {
    add_unchecked_pods(result.audit);
    result.audit.admission.requested = last_audit_->admission.requested;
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
  derive_epp(snapshot);
}

// The next audit starts from these: a light one reuses them, and a failed read keeps them.
void Reactor::adopt_details(AuditResult& result) {
  Snapshot& audited = result.job.snapshot;
  static_cast<NodeDetails&>(snapshot_) = std::move(static_cast<NodeDetails&>(audited));
  narrowed_pods_.clear();
  for (auto& [uid, theirs] : audited.cgroups) {
    if (!theirs.ancestors.empty()) {
      narrowed_pods_.insert(uid);
    }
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

void Reactor::add_unchecked_pods(Audit& audit) const {
  PodReports unchecked;
  unchecked.reserve(last_audit_->pods.size());
  std::ranges::copy_if(last_audit_->pods, std::back_inserter(unchecked),
                       [&](const auto& pod) { return !checked_pods_.contains(pod->uid); });
  const PodReports checked = std::exchange(audit.pods, {});
  audit.pods.reserve(unchecked.size() + checked.size());
  std::ranges::merge(unchecked, checked, std::back_inserter(audit.pods), {}, &PodReport::uid,
                     &PodReport::uid);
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
    schedule_.mark_node_changed(snapshot_.now.monotonic);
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
