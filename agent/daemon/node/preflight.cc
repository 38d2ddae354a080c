#include "agent/daemon/node/preflight.h"

#include <algorithm>
#include <thread>

#include "agent/io/clock.h"
#include "agent/io/json_writer.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/node_reader.h"
#include "exporters/terminal.h"

namespace cpuwarden {
namespace {

// The kubelet saves a change in two steps, and the file between them is not a valid one.
constexpr Duration kBetweenSaves = 300ms;

Preflight read_preflight(NodeReader& reader) {
  Snapshot snapshot;
  snapshot.now = read_clocks();
  reader.read_for_restart(snapshot);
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
  NodeReader reader(options, /*replay=*/true);
  if (Preflight first = read_preflight(reader); first.verdict != PreflightVerdict::kUnsafe) {
    return first;
  }
  std::this_thread::sleep_for(kBetweenSaves);
  return read_preflight(reader);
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
  JsonObject by_ledger;
  for (const RestartVerdict& ledger : ledgers) {
    std::vector<std::string> refusals;
    std::vector<std::string> doubts;
    std::ranges::transform(ledger.refusals, std::back_inserter(refusals), json_string,
                           &Refusal::reason);
    std::ranges::transform(ledger.doubts, std::back_inserter(doubts), json_string);
    by_ledger.object(ledger.ledger,
                     JsonObject()
                         .raw("refusals", json_array(refusals))
                         .raw("doubts", json_array(doubts))
                         .text_if_set("advice", refusals.empty() ? "" : ledger.advice()));
  }
  return JsonObject()
             .number("schema", 1)
             .text("verdict", name_of(verdict))
             .object("ledgers", by_ledger)
             .str() +
         '\n';
}

}  // namespace cpuwarden
