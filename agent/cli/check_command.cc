#include <algorithm>
#include <thread>

#include "agent/cli/commands.h"
#include "agent/cli/exit_status.h"
#include "agent/daemon/node/inline_auditor.h"
#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/io/output.h"
#include "agent/node/derive/liveness.h"
#include "exporters/json_report.h"
#include "exporters/terminal.h"

namespace cpuwarden {
namespace {

constexpr Duration kLookAgain = 2s;

// Findings that have yet to last, pods that may still be starting, and repairs under way.
std::set<std::string> undecided(InlineAuditor& auditor) {
  std::set<std::string> subjects = auditor.reactor().tracker().pending_ids();
  const Snapshot& snapshot = auditor.snapshot();
  for (const auto& [uid, held] : snapshot.claims.pods) {
    if (snapshot.sources.ok(Source::kCgroups) && awaits_cgroup(snapshot, uid)) {
      subjects.insert(uid);
    }
  }
  if (auditor.reactor().is_correcting()) {
    subjects.emplace("a repair");
  }
  return subjects;
}

// Waits only for findings that were undecided at first, or a busy node would never be done.
Audit audit_until_decided(InlineAuditor& auditor) {
  Audit audit = auditor.audit_with_counters();
  std::set<std::string> awaited = undecided(auditor);
  if (!awaited.empty()) {
    log::info("something looks wrong; waiting to see if it lasts (--grace 0 does not wait)",
              {{"grace", format_duration(auditor.snapshot().effective_grace)}});
  }
  const Instant give_up = read_clocks().monotonic + 2min + 2 * auditor.snapshot().effective_grace;
  while (!awaited.empty() && read_clocks().monotonic < give_up) {
    std::this_thread::sleep_until(
        std::min(read_clocks().monotonic + kLookAgain,
                 auditor.reactor().tracker().next_due().value_or(Instant::max())));
    audit = auditor.audit(read_clocks());
    const std::set<std::string> still = undecided(auditor);
    bool pod_never_came = false;
    std::erase_if(awaited, [&](const std::string& subject) {
      const bool decided = !still.contains(subject);
      pod_never_came =
          pod_never_came || (decided && auditor.snapshot().lifetimes.pods.contains(subject));
      return decided;
    });
    if (pod_never_came) {
      awaited.merge(auditor.reactor().tracker().pending_ids());
    }
    if (auditor.reactor().is_correcting()) {
      awaited.emplace("a repair");
    }
  }
  return audit;
}

}  // namespace

int check_command(const Options& options) {
  InlineAuditor auditor(options);
  Audit audit = audit_until_decided(auditor);
  std::vector<Correction> corrections;
  // Only the next audit shows a repair of a file, and it may find more to do.
  for (auto made = auditor.take_corrections(); !made.empty(); made = auditor.take_corrections()) {
    corrections.insert(corrections.end(), made.begin(), made.end());
    if (std::ranges::any_of(made, [](const Correction& one) {
          return !one.target.empty() && one.outcome == Outcome::kApplied;
        })) {
      audit = auditor.audit(read_clocks());
    }
  }
  if (!audit.not_correcting_because.empty()) {
    log::warn("only audited, not corrected", {{"cause", audit.not_correcting_because}});
  }
  const bool printed = print(
      options.json
          ? findings_json(audit).raw("corrections", corrections_json(corrections)).str() + '\n'
          : render_text(audit, corrections));
  return printed ? exit_status(audit, options) : kExitUnknown;
}

}  // namespace cpuwarden
