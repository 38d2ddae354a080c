#include "agent/app/judge.h"

#include "agent/checks/check_list.h"

namespace cpuwarden {
namespace {

constexpr Duration kStatusLag = 10s;  // of a pod's status behind its last task's exit
constexpr Duration kConfirmPodAgain = 1min;

}  // namespace

Judge::Judge(const Options& options, ApiQueue* api, LedgerReader read_ledger)
    : options_(options),
      api_(api),
      epp_reader_(options.paths, options.sweep_exclusive),
      ignore_file_(options.ignore_file),
      corrector_(options, ignore_file_.rules(), epp_reader_, api, std::move(read_ledger)) {}

void Judge::resume(const std::vector<Finding>& findings, Now now, Snapshot& snapshot) {
  for (const Finding& finding : findings) {
    if (finding.since <= now.wall) {  // otherwise the clock was set back, and its age is not known
      tracker_.restore(finding, now);
      recall(finding, now, snapshot);
    }
  }
}

bool Judge::catch_up(Now now) {
  const bool rules_changed = ignore_file_.refresh(now.wall);
  const bool journal_changed = corrector_.keep_journal(now.monotonic);
  return corrector_.collect_repairs(now.monotonic) || rules_changed || journal_changed;
}

void Judge::sweep_epp(const CpuSet& rewritten, Snapshot& snapshot) {
  read_epp(epp_reader_.due_in_sweep(snapshot) | rewritten |
               tracker_.due_cpus("epp_drift", snapshot.now.monotonic),
           snapshot);
}

Audit Judge::conclude(Snapshot& snapshot) {
  const Status ready = corrector_.prepare(snapshot);
  std::vector<CheckResult> results = check(snapshot);
  corrector_.repair_workloads(open_findings(snapshot.now.wall), snapshot);
  if (corrector_.correct_epp(tracker_.open_cpus("epp_drift"), snapshot)) {
    results = check(snapshot);
  }
  if (api_ != nullptr) {
    confirm_objects(snapshot);
  }

  Audit audit = summarize(snapshot, results, open_findings(snapshot.now.wall));
  audit.ignore_file_error = ignore_file_.error();
  audit.corrections = corrector_.counts();
  audit.not_correcting_because = ready ? "" : ready.error().message;
  return audit;
}

void Judge::respond(const CpuSet& rewritten, Snapshot& snapshot) {
  derive(snapshot);
  read_epp(epp_reader_.changed_hands(snapshot) | rewritten, snapshot);
  corrector_.correct_epp({}, snapshot);
}

bool Judge::is_correcting(const Snapshot& snapshot) const {
  return corrector_.is_waiting(tracker_.open_cpus("epp_drift"), snapshot);
}

void Judge::read_epp(const CpuSet& cpus, Snapshot& snapshot) {
  epp_reader_.read(cpus, snapshot);
  derive(snapshot);
}

// A silent watch can invent a finding, by missing a new pod. It can also hide one, by keeping a pod
// that has gone.
void Judge::confirm_objects(const Snapshot& snapshot) {
  if (const auto since = tracker_.needs_confirmation_since()) {
    api_->confirm(*since);
  }
  const Instant now = snapshot.now.monotonic;
  const std::set<std::string> suspects = pods_running_only_in_api(snapshot);
  std::erase_if(confirm_pod_at_,
                [&](const auto& entry) { return !suspects.contains(entry.first); });
  for (const std::string& uid : suspects) {
    Instant& due = confirm_pod_at_.try_emplace(uid, now + kStatusLag).first->second;
    if (now >= due) {
      api_->confirm(due);
      due = now + kConfirmPodAgain;
    }
  }
}

std::vector<CheckResult> Judge::check(const Snapshot& snapshot) {
  std::vector<CheckResult> results = run_checks(snapshot, options_.disabled_checks);
  tracker_.update(results, snapshot.now);
  return results;
}

std::vector<Finding> Judge::open_findings(WallTime now) const {
  return mark_ignored(tracker_.open(), ignore_file_.rules(), now);
}

}  // namespace cpuwarden
