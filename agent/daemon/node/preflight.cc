#include "agent/daemon/node/preflight.h"

#include <algorithm>
#include <thread>

#include "agent/base/layout.h"
#include "agent/io/clock.h"
#include "agent/io/json_writer.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/source_table.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

// The kubelet saves a change in two steps, and the file between them is not a valid one.
constexpr Duration kBetweenSaves = 300ms;

Preflight read_preflight(const SourceOptions& options) {
  Snapshot snapshot;
  snapshot.now = read_clocks();
  make_stage_reader({Stage::kMachine, Stage::kLedgers}, options)(snapshot);
  derive(snapshot);
  return Preflight::of(snapshot);
}

}  // namespace

Preflight Preflight::of(const Snapshot& snapshot) {
  Preflight preflight{.ledgers = {call_with_parts(validate_cpu_checkpoint, snapshot),
                                  call_with_parts(validate_memory_checkpoint, snapshot),
                                  call_with_parts(validate_dra_checkpoint, snapshot)}};
  for (const RestartVerdict& ledger : preflight.ledgers) {
    if (!ledger.refusals.empty()) {
      preflight.verdict = PreflightVerdict::kUnsafe;
    } else if (!ledger.doubts.empty() && preflight.verdict == PreflightVerdict::kSafe) {
      preflight.verdict = PreflightVerdict::kUnknown;
    }
  }
  return preflight;
}

Preflight Preflight::read(const SourceOptions& options) {
  if (Preflight first = read_preflight(options); first.verdict != PreflightVerdict::kUnsafe) {
    return first;
  }
  std::this_thread::sleep_for(kBetweenSaves);
  return read_preflight(options);
}

std::string Preflight::text() const {
  constexpr auto kHeadlines = std::to_array<std::string_view>(
      {"the kubelet would accept its checkpoints", "the kubelet would not start again",
       "it can't be told whether the kubelet would start again"});
  std::string text =
      fmt::format("{}: {}\n", name_of(verdict), kHeadlines.at(std::to_underlying(verdict)));
  for (const RestartVerdict& ledger : ledgers) {
    if (!ledger.refusals.empty() || !ledger.doubts.empty()) {
      text += fmt::format("\n{}\n", ledger.file);
    }
    for (const Refusal& refusal : ledger.refusals) {
      text += paragraph("  refused: ", refusal.reason);
    }
    for (const std::string& doubt : ledger.doubts) {
      text += paragraph("  unsure:  ", doubt);
    }
    text += ledger.refusals.empty() ? "" : paragraph("  next:    ", ledger.advice());
  }
  return text;
}

std::string Preflight::json() const {
  PreflightAnswer answer{std::string(name_of(verdict))};
  for (const RestartVerdict& ledger : ledgers) {
    LedgerVerdict one{.doubts = ledger.doubts,
                      .advice = ledger.refusals.empty() ? "" : ledger.advice()};
    std::ranges::transform(ledger.refusals, std::back_inserter(one.refusals), &Refusal::reason);
    answer.ledgers.emplace_back(ledger.ledger, std::move(one));
  }
  return to_wire(answer, JsonObject().number("schema", 1)).str() + '\n';
}

}  // namespace cpuwarden
