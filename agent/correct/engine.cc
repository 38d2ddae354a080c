#include "agent/correct/engine.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/correct/corrector_table.h"
#include "agent/correct/state_folder.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

constexpr Duration kKeepJournalInterval = 1s;

const NodeWrite* node_write_of(const JournalKey& key) {
  const Corrector* corrector = corrector_named(key.corrector);
  return corrector != nullptr && corrector->node_write ? &*corrector->node_write : nullptr;
}

// The log is then the only place where the original values survive the process.
void log_original_values(const Journal& journal) {
  std::map<std::string, std::map<std::string, CpuSet>> by_field;
  for (const auto& [key, written] : journal.entries()) {
    if (const NodeWrite* write = node_write_of(key)) {
      by_field["original_" + key.corrector][written.original] |= write->cpus_of(key.target);
    } else {
      log::warn("the original value of a target",
                {{"action", key.corrector}, {"target", key.target}, {"value", written.original}});
    }
  }
  log::Fields fields;
  for (const auto& [field, by_value] : by_field) {
    std::vector<std::string> parts;
    for (const auto& [value, cpus] : by_value) {
      parts.push_back(fmt::format("{} on {}", value, cpus.phrase()));
    }
    fields.emplace_back(field, join(parts, "; "));
  }
  log::error("the journal is lost and can't be written again", fields);
}

template <typename Items>
CpuSet cpus_in(const Items& items) {
  CpuSet cpus;
  for (const auto& item : items) {
    cpus |= item.cpus;
  }
  return cpus;
}

bool is_among(const Change& change, const std::vector<Change>& changes) {
  return std::ranges::find(changes, change) != changes.end();
}

}  // namespace

CorrectionEngine::CorrectionEngine(const CorrectOptions& options, EngineContext context)
    : dry_run_(options.dry_run), context_(std::move(context)) {
  for (const Corrector& corrector : corrector_table()) {
    if (options.corrects(corrector.name) || options.corrects(corrector.comes_with)) {
      enable(corrector);
    }
  }
}

void CorrectionEngine::correct_only(const Corrector& corrector, std::string finding_id) {
  only_finding_ = std::move(finding_id);
  enable(corrector);
}

void CorrectionEngine::enable(const Corrector& corrector) {
  Enabled& enabled = enabled_.emplace_back(Enabled{corrector});
  if (corrector.api_repair) {
    enabled.repairs.emplace(corrector, *corrector.api_repair, dry_run_ ? nullptr : context_.api,
                            context_.sources);
  }
  if (corrector.file_repair) {
    enabled.files.emplace(corrector, *corrector.file_repair, context_, only_finding_.empty());
  }
  for (const Outcome outcome : corrector.outcomes) {
    counts_[{std::string(corrector.name), outcome}] = 0;
  }
}

Findings CorrectionEngine::findings_for(const Corrector& corrector,
                                        const Findings& findings) const {
  Findings own;
  std::ranges::copy_if(findings, std::back_inserter(own), [&](const Finding& finding) {
    return corrector.repairs(finding) && (only_finding_.empty() || finding.id() == only_finding_);
  });
  return own;
}

Status CorrectionEngine::prepare(const Snapshot& snapshot) {
  if (enabled_.empty()) {
    return {};
  }
  if (!is_prepared_) {
    const Status allowed = refuse_contradictions();
    if (Status opened = allowed && !dry_run_ ? open_journal(snapshot) : allowed; !opened) {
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

Status CorrectionEngine::open_journal(const Snapshot& snapshot) {
  const std::string& folder = context_.sources.state_folder;
  auto journal =
      Journal::open(only_finding_.empty() ? folder : fix_folder_in(folder), snapshot.host.boot_id);
  if (!journal) {
    return propagate(journal);
  }
  if (journal->is_incomplete()) {
    log::warn("the journal was lost while no agent ran, so revert can't undo the earlier writes");
  }
  for (const auto& [key, written] : journal->entries()) {
    if (const NodeWrite* write = node_write_of(key)) {
      write->restore(write->cpus_of(key.target), written.ours, context_.writes);
    }
  }
  journal_ = std::move(*journal);
  return {};
}

bool CorrectionEngine::keep_journal(Instant now) {
  if (!journal_ || now < keep_journal_at_) {
    return false;
  }
  keep_journal_at_ = now + kKeepJournalInterval;
  const Result<bool> rewritten = journal_->keep();
  const Status status = rewritten ? Status{} : propagate(rewritten);
  const bool changed = std::exchange(journal_status_, status).has_value() != status.has_value();
  if (rewritten.value_or(false)) {
    log::warn("something changed or removed the journal; it was written again from memory");
  } else if (changed && !status) {
    log_original_values(*journal_);
  }
  return changed;
}

Status CorrectionEngine::refuse_contradictions() const {
  for (const Enabled& enabled : enabled_) {
    const Corrector& corrector = enabled.corrector;
    if (corrector.api_repair && context_.api == nullptr) {
      return fail("{}", corrector.api_repair->without_api);
    }
    if (context_.disabled_checks.contains(corrector.kind)) {
      return fail("--checks.disable {} leaves nothing to correct; drop it or --correct",
                  name_of(corrector.kind));
    }
  }
  return {};
}

bool CorrectionEngine::poll(Instant now) {
  const bool journal_changed = keep_journal(now);
  return collect_repairs(now) || journal_changed;
}

// Some writes come before any finding, so the rules are tried on the finding that would open. A new
// pod's name may be unknown at first. Until its finding has lasted, any rule that may name it
// counts.
CpuSet CorrectionEngine::ignored_cpus(const Corrector& corrector, const CpuSet& lasting,
                                      const Snapshot& snapshot) const {
  const IgnoreRules& rules = context_.ignore_rules;
  CheckResult current{.kind = corrector.kind, .ledger = std::string(corrector.ledger)};
  current.set_findings(rules.empty() ? Findings{} : corrector.check(snapshot));
  CpuSet cpus;
  for (const Finding& finding : mark_ignored(current.findings, rules, snapshot.now.wall)) {
    cpus |= finding.ignored ? finding.cpus
                            : cpus_maybe_ignored(finding, rules, snapshot.now.wall) - lasting;
  }
  return cpus;
}

std::vector<Change> CorrectionEngine::plan(const Corrector& corrector, const Findings& lasting,
                                           const Snapshot& snapshot) const {
  Findings own = findings_for(corrector, lasting);
  const CpuSet lasting_cpus = cpus_in(own);
  for (const Enabled& other : enabled_) {
    if (other.repairs && corrector.node_write && !own.empty()) {
      const CpuSet awaited = other.repairs->awaited(snapshot);
      std::ranges::for_each(own, [&](Finding& finding) { finding.cpus -= awaited; });
    }
  }
  std::vector<Change> changes = corrector.plan(snapshot, own);
  const CpuSet ignored =
      changes.empty() ? CpuSet{} : ignored_cpus(corrector, lasting_cpus, snapshot);
  std::erase_if(changes, [&](const Change& change) {
    return change.cpus.intersects(ignored) ||
           (!only_finding_.empty() && !change.cpus.intersects(lasting_cpus));
  });
  return changes;
}

bool CorrectionEngine::correct(const Findings& lasting, const Snapshot& snapshot) {
  if (!may_act() || !snapshot.ownership.reserved.is_known()) {
    return false;
  }
  for (Enabled& enabled : enabled_) {
    if (enabled.repairs && !lasting.empty()) {
      enabled.repairs->start(plan(enabled.corrector, lasting, snapshot), snapshot);
      count(enabled.repairs->collect(snapshot.now.monotonic));
    }
  }
  bool has_tried = false;
  for (Enabled& enabled : enabled_) {
    if (const auto& write = enabled.corrector.node_write) {
      has_tried = write_node(enabled, *write, lasting, snapshot) || has_tried;
    }
  }
  return has_tried;
}

void CorrectionEngine::repair_files(const Findings& lasting, const Snapshot& snapshot) {
  for (Enabled& enabled : enabled_) {
    if (enabled.files && may_act() && snapshot.ownership.reserved.is_known()) {
      const Attempts attempts = enabled.files->run(findings_for(enabled.corrector, lasting),
                                                   journal_ ? &*journal_ : nullptr, snapshot);
      count(to_corrections(enabled.corrector, attempts, context_.sources.paths));
    }
  }
}

bool CorrectionEngine::awaits_an_audit() const {
  return may_act() && std::ranges::any_of(enabled_, [](const Enabled& enabled) {
           return enabled.files && enabled.files->is_waiting();
         });
}

bool CorrectionEngine::write_node(Enabled& enabled, const NodeWrite& write, const Findings& lasting,
                                  const Snapshot& snapshot) {
  const Corrector& corrector = enabled.corrector;
  if (!enabled.rehearsed.empty()) {
    const std::vector<Change> still_wrong = corrector.plan(snapshot, corrector.check(snapshot));
    std::erase_if(enabled.rehearsed,
                  [&](const Change& change) { return !is_among(change, still_wrong); });
  }
  const auto plan_new = [&] {
    std::vector<Change> changes = plan(corrector, lasting, snapshot);
    std::erase_if(changes,
                  [&](const Change& change) { return is_among(change, enabled.rehearsed); });
    return changes;
  };
  const CpuSet planned = cpus_in(plan_new());
  if (planned.empty()) {
    return false;
  }
  context_.reread_cpus(planned);
  Attempts attempts;
  if (journal_) {
    attempts = apply(corrector, write, lasting, *journal_, snapshot);
  } else {
    for (const Change& change : plan_new()) {
      attempts.emplace_back(enabled.rehearsed.emplace_back(change), Attempt{Outcome::kDryRun});
    }
  }
  count(to_corrections(corrector, attempts, context_.sources.paths));
  return true;
}

Attempts CorrectionEngine::apply(const Corrector& corrector, const NodeWrite& write,
                                 const Findings& lasting, Journal& journal,
                                 const Snapshot& snapshot) const {
  const std::vector<Change> changes = plan(corrector, lasting, snapshot);
  if (changes.empty()) {
    return {};
  }
  const Status announced = journal.announce(corrector.name, changes, snapshot.now.wall);
  // Syncing the journal takes time, in which one of these CPUs may have got a new owner.
  context_.reread_ledgers();
  const std::vector<Change> still_due = announced ? plan(corrector, lasting, snapshot) : changes;
  Attempts attempts;
  for (const Change& change : changes) {
    const JournalKey key{std::string(corrector.name), change.target};
    if (!is_among(change, still_due)) {
      journal.confirm(key, change.from);
      continue;
    }
    const Attempt attempt = announced
                                ? write.apply(change, context_.sources.paths)
                                : Attempt{.cause = announced.error().message +
                                                   "; nothing is written without the journal"};
    const bool is_value_known = !attempt.read_back.empty() || attempt.outcome != Outcome::kNotKept;
    if (announced && is_value_known) {
      journal.confirm(key, attempt.read_back.empty() ? change.from : attempt.read_back);
    }
    if (write.record(change, attempt, snapshot.now.monotonic, context_.writes)) {
      attempts.emplace_back(change, attempt);
    }
  }
  return attempts;
}

bool CorrectionEngine::collect_repairs(Instant now) {
  const std::size_t before = made_.size();
  for (Enabled& enabled : enabled_) {
    if (enabled.repairs) {
      count(enabled.repairs->collect(now));
    }
  }
  return made_.size() > before;
}

bool CorrectionEngine::is_waiting(const Findings& lasting, const Snapshot& snapshot) const {
  CpuSet overdue;
  for (const Corrector& corrector : corrector_table()) {
    overdue |= corrector.node_write ? cpus_in(findings_for(corrector, lasting)) : CpuSet{};
  }
  return journal_ && may_act() && std::ranges::any_of(enabled_, [&](const Enabled& enabled) {
           return enabled.repairs &&
                  (enabled.repairs->is_busy() ||
                   overdue.intersects(enabled.repairs->awaited(snapshot) -
                                      ignored_cpus(enabled.corrector, {}, snapshot)));
         });
}

void CorrectionEngine::count(const std::vector<Correction>& corrections) {
  for (const Correction& correction : corrections) {
    counts_[{correction.action, correction.outcome}] +=
        correction.target.empty() ? correction.cpus.size() : 1;
    made_.push_back(correction);
  }
}

}  // namespace cpuwarden
