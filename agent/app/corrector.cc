#include "agent/app/corrector.h"

#include "agent/app/log.h"
#include "agent/app/take.h"
#include "agent/checks/checks.h"
#include "agent/correct/epp_writer.h"
#include "agent/model/lookup.h"
#include "agent/model/text.h"

namespace cpuwarden {
namespace {

constexpr Duration kKeepJournalInterval = 1s;

log::Fields original_values(const Journal& journal) {
  std::map<std::string, CpuSet> by_value;
  for (const auto& [cpu, claim] : journal.claims()) {
    by_value[claim.original].add(cpu);
  }
  std::vector<std::string> parts;
  parts.reserve(by_value.size());
  for (const auto& [value, cpus] : by_value) {
    parts.push_back(fmt::format("{} on {}", value, cpus.phrase()));
  }
  return {{"original_epp", join(parts, "; ")}};
}

}  // namespace

Corrector::Corrector(const Options& options, const IgnoreRules& ignored, EppReader& epp_reader,
                     ApiQueue* api, LedgerReader read_ledger)
    : options_(options),
      ignored_(ignored),
      epp_reader_(epp_reader),
      read_ledger_(std::move(read_ledger)) {
  if (options.correct_epp) {
    for (const Outcome outcome : kEppOutcomes) {
      counts_[{std::string(kEppAction), outcome}] = 0;
    }
  }
  if (options.correct_workloads) {
    for (const Outcome outcome : kWorkloadOutcomes) {
      counts_[{std::string(kWorkloadAction), outcome}] = 0;
    }
  }
  if (options.correct_workloads && api != nullptr) {
    workloads_.emplace(*api, read_ledger_, options.dry_run);
  }
}

Status Corrector::prepare(Snapshot& snapshot) {
  if (counts_.empty()) {
    return {};
  }
  if (!is_prepared_) {
    const Status allowed = refuse_contradictions();
    if (Status opened = allowed && !options_.dry_run ? open_journal(snapshot) : allowed; !opened) {
      return opened;
    }
    is_prepared_ = true;
  }
  if (const Known<CpuSet>& reserved = snapshot.ownership.reserved;
      journal_status_ && !reserved.is_known()) {
    return fail("the reserved CPUs are not known: {}", reserved.note());
  }
  return journal_status_;
}

Status Corrector::open_journal(Snapshot& snapshot) {
  auto journal = Journal::open(options_.state_folder, snapshot.host.boot_id);
  if (!journal) {
    return pass_on(journal);
  }
  if (journal->is_incomplete()) {
    log::warn("the journal was lost while no agent ran, so revert can't undo the earlier writes");
  }
  for (const auto& [cpu, claim] : journal->claims()) {
    snapshot.history.epp[cpu].claimed = true;
  }
  journal_ = std::move(*journal);
  derive(snapshot);
  return {};
}

bool Corrector::keep_journal(Instant now) {
  if (!journal_ || now < keep_journal_at_) {
    return false;
  }
  keep_journal_at_ = now + kKeepJournalInterval;
  const Result<bool> rewritten = journal_->keep();
  const Status status = rewritten ? Status{} : pass_on(rewritten);
  const bool changed = std::exchange(journal_status_, status).has_value() != status.has_value();
  if (rewritten.value_or(false)) {
    log::warn("something changed or removed the journal; it was written again from memory");
  } else if (changed && !status) {
    log::error("the journal is lost and can't be written again", original_values(*journal_));
  }
  return changed;
}

Status Corrector::refuse_contradictions() const {
  if (options_.correct_workloads && !workloads_) {
    return fail("power workloads are repaired only through the API server; pass --kubeconfig");
  }
  for (const auto& [corrects, kind] : {std::pair{options_.correct_epp, "epp_drift"},
                                       {options_.correct_workloads, "core_leaked"}}) {
    if (corrects && options_.disabled_checks.contains(kind)) {
      return fail("--checks.disable {} leaves nothing to correct; drop it or --correct", kind);
    }
  }
  return {};
}

// Some writes come before any finding, so the rules are tried on the one that would open. A new
// pod's name comes later still: until its drift is overdue, a rule that may name it counts.
CpuSet Corrector::ignored_drift(const CpuSet& overdue, const Snapshot& snapshot) const {
  CheckResult drift{.kind = "epp_drift"};
  drift.take(check_epp_drift(snapshot));
  CpuSet cpus;
  for (const Finding& finding : mark_ignored(drift.findings, ignored_, snapshot.now.wall)) {
    cpus |= finding.ignored ? finding.cpus
                            : cpus_maybe_ignored(finding, ignored_, snapshot.now.wall) - overdue;
  }
  return cpus;
}

std::vector<EppChange> Corrector::plan(const CpuSet& overdue, const Snapshot& snapshot) {
  std::erase_if(told_, [&](const auto& entry) {
    const auto& [cpu, change] = entry;
    return value_in(snapshot.wanted_epp, cpu).value != change.to ||
           value_in(snapshot.cpufreq, cpu).epp != change.from;
  });
  auto changes = plan_epp(snapshot, workloads_ ? overdue - workloads_->awaited(snapshot) : overdue);
  const CpuSet ignored =
      changes.empty() || ignored_.empty() ? CpuSet{} : ignored_drift(overdue, snapshot);
  std::erase_if(changes, [&](const EppChange& change) {
    return told_.contains(change.cpu) || change.cpus.intersects(ignored);
  });
  return changes;
}

void Corrector::reread_ledger(Snapshot& snapshot) const {
  auto ledger = read_ledger_();
  if (!ledger || !ledger->says_the_same(snapshot.cpu_ledger)) {
    take_checkpoint(std::move(ledger), Source::kKubeletCpu, snapshot.cpu_ledger, snapshot);
    derive(snapshot);
  }
}

bool Corrector::correct_epp(const CpuSet& overdue, Snapshot& snapshot) {
  if (!options_.correct_epp || !may_act()) {
    return false;
  }
  CpuSet planned;
  for (const EppChange& change : plan(overdue, snapshot)) {
    planned |= change.cpus;
  }
  if (planned.empty()) {
    return false;
  }
  epp_reader_.read(planned, snapshot);  // never write on an old reading
  derive(snapshot);
  const std::vector<EppChange> changes = plan(overdue, snapshot);
  if (journal_) {
    const auto replan = [&] {
      reread_ledger(snapshot);
      return plan(overdue, snapshot);
    };
    count(apply_epp(changes, replan, options_.paths, *journal_, snapshot));
  } else {
    count(rehearse_epp(changes));
    for (const EppChange& change : changes) {
      told_[change.cpu] = change;
    }
  }
  return true;
}

void Corrector::repair_workloads(const std::vector<Finding>& open, const Snapshot& snapshot) {
  if (workloads_ && may_act()) {
    ignored_leaks_ = {};
    for (const Finding& finding : open) {
      if (finding.ignored && finding.kind == "core_leaked" && finding.ledger == kPowerLedger) {
        ignored_leaks_ |= finding.cpus;
      }
    }
    workloads_->start(plan_repairs(snapshot, open), snapshot.now.monotonic);
    collect_repairs(snapshot.now.monotonic);
  }
}

bool Corrector::collect_repairs(Instant now) {
  const auto finished = workloads_ ? workloads_->collect(now) : std::vector<Correction>{};
  count(finished);
  return !finished.empty();
}

bool Corrector::is_waiting(const CpuSet& overdue, const Snapshot& snapshot) const {
  return workloads_ && journal_ && may_act() &&
         (workloads_->busy() || overdue.intersects(workloads_->awaited(snapshot) - ignored_leaks_));
}

void Corrector::count(const std::vector<Correction>& corrections) {
  for (const Correction& correction : corrections) {
    counts_[{correction.action, correction.outcome}] += correction.cpus.size();
    made_.push_back(correction);
  }
}

}  // namespace cpuwarden
