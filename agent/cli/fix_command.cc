#include <algorithm>
#include <future>
#include <thread>

#include "agent/base/text.h"
#include "agent/cli/commands.h"
#include "agent/correct/corrector_table.h"
#include "agent/daemon/node/inline_auditor.h"
#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/io/output.h"
#include "exporters/json_report.h"
#include "exporters/kube_events.h"

namespace cpuwarden {
namespace {

constexpr Duration kBetweenAudits = 500ms;
constexpr Duration kLongestRepair = 30s;

struct Fix {
  Finding finding;
  std::vector<Correction> corrections;
  std::string refusal;  // why nothing was written
};

std::optional<Finding> finding_with(const std::string& id, const Findings& findings) {
  const auto found = std::ranges::find(findings, id, &Finding::id);
  return found != findings.end() ? std::optional(*found) : std::nullopt;
}

// A finding that the agent has saved has lasted already.
std::optional<Finding> await_finding(const std::string& id, InlineAuditor& auditor) {
  const FindingTracker& tracker = auditor.reactor().tracker();
  auditor.reactor().restore_findings(read_clocks());
  std::optional<Finding> saved = finding_with(id, tracker.open());
  if (saved && corrector_for(*saved) == nullptr) {
    return saved;
  }
  auditor.audit(read_clocks());
  const Duration grace = auditor.snapshot().effective_grace;
  if (tracker.pending_ids().contains(id)) {
    log::info("waiting to see if the finding lasts", {{"grace", format_duration(grace)}});
  }
  for (const Instant give_up = read_clocks().monotonic + 2min + grace;
       tracker.pending_ids().contains(id) && read_clocks().monotonic < give_up;) {
    std::this_thread::sleep_until(std::min(read_clocks().monotonic + 4 * kBetweenAudits,
                                           tracker.next_due().value_or(give_up)));
    auditor.audit(read_clocks());
  }
  return finding_with(id, tracker.open());
}

std::string why_unrepaired(const Finding& finding, const Corrector& corrector, const Audit& audit,
                           const Snapshot& snapshot) {
  if (const std::string skipped = value_in(audit.checks, std::string(name_of(finding.kind)));
      !skipped.empty()) {
    return "it can't be checked again, since " + skipped;
  }
  if (!audit.not_correcting_because.empty()) {
    return audit.not_correcting_because;
  }
  if (const auto changes =
          corrector.file_repair ? corrector.file_repair->plan(finding, snapshot) : Changes{};
      !changes) {
    return changes.error().message;
  }
  return "the evidence is not enough for a write";
}

void repair(const Corrector& corrector, InlineAuditor& auditor, Fix& fix) {
  auditor.reactor().correct_only(corrector, fix.finding.id());
  for (const Instant give_up = read_clocks().monotonic + kLongestRepair;;
       std::this_thread::sleep_for(kBetweenAudits)) {
    const Audit& audit = auditor.audit(read_clocks());
    fix.corrections = auditor.take_corrections();
    const bool is_done =
        !fix.corrections.empty() &&
        std::ranges::count(fix.corrections, Outcome::kBusy, &Correction::outcome) == 0;
    const bool may_come = !fix.corrections.empty() || auditor.reactor().is_correcting();
    if (is_done || !may_come || read_clocks().monotonic >= give_up) {
      fix.refusal = fix.corrections.empty()
                        ? why_unrepaired(fix.finding, corrector, audit, auditor.snapshot())
                        : "";
      return;
    }
  }
}

void post_events(const Fix& fix, ApiQueue& api, const Snapshot& snapshot) {
  KubeEvents events(snapshot.host.name);
  for (const Correction& correction : fix.corrections) {
    if (const auto request = events.corrected(correction, snapshot.objects, read_clocks())) {
      const auto posted = std::make_shared<std::promise<void>>();
      api.submit(
          [request = *request, posted](Api& server) {
            std::ignore = server.call(request);
            posted->set_value();
          },
          true);
      posted->get_future().wait();
    }
  }
}

// Running `fix` once more would not help.
std::string advice_after(const Fix& fix) {
  const Remedy& remedy = fix.finding.remedy;
  if (remedy.name != "repair") {
    return remedy.text();
  }
  return fix.finding.kind == Kind::kIpLeaked ? "Mend that first."
                                             : "Mend that, or have the pod made again.";
}

std::string as_text(const Fix& fix) {
  std::string text = printable(fix.finding.full_message()) + ".\n";
  for (const Correction& correction : fix.corrections) {
    text += printable(correction.describe()) + '\n';
    for (const std::string& write : correction.writes) {
      text += "  " + printable(write) + '\n';
    }
  }
  if (!fix.refusal.empty()) {
    text += fmt::format("Not repaired: {}.\n{}\n", printable(fix.refusal),
                        printable(advice_after(fix)));
  }
  return text;
}

std::string as_json(const Fix& fix) {
  return JsonObject()
             .number("schema", 1)
             .text("id", fix.finding.id())
             .text("kind", name_of(fix.finding.kind))
             .raw("corrections", corrections_json(fix.corrections))
             .text_if_set("not_repaired_because", fix.refusal)
             .text_if_set("advice", fix.refusal.empty() ? "" : advice_after(fix))
             .str() +
         '\n';
}

}  // namespace

int fix_command(const Options& options) {
  InlineAuditor auditor(options);
  const std::optional<Finding> finding = await_finding(options.finding_id, auditor);
  if (!finding) {
    log::error("no open finding has this id; take it from `check`, and give both the same flags",
               {{"id", options.finding_id}});
    return kExitUnknown;
  }
  Fix fix{.finding = *finding};
  if (const Corrector* corrector = corrector_for(*finding)) {
    repair(*corrector, auditor, fix);
  } else {
    fix.refusal = fmt::format("no write is known to mend {} safely", name_of(finding->kind));
  }
  if (ApiQueue* api = auditor.api(); api != nullptr && options.post_events) {
    post_events(fix, *api, auditor.snapshot());
  }
  if (!print(options.json ? as_json(fix) : as_text(fix))) {
    return kExitUnknown;
  }
  const bool is_mended = std::ranges::any_of(fix.corrections, [](const Correction& made) {
    return made.outcome == Outcome::kApplied || made.outcome == Outcome::kDryRun;
  });
  return is_mended && std::ranges::none_of(fix.corrections, &Correction::failed) ? kExitOk
                                                                                 : kExitFailed;
}

}  // namespace cpuwarden
