#include <algorithm>
#include <thread>

#include "agent/cli/commands.h"
#include "agent/io/clock.h"
#include "agent/io/json_writer.h"
#include "agent/io/output.h"
#include "agent/node/checks/restart.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/node_reader.h"
#include "exporters/terminal.h"

namespace cpuwarden {
namespace {

// The kubelet saves a change in two steps, and the file between them is not a valid one.
constexpr Duration kBetweenSaves = 300ms;

struct Preflight {
  std::vector<RestartVerdict> verdicts;
  int exit_status = kExitOk;

  [[nodiscard]] std::string_view word() const {
    return std::to_array<std::string_view>({"safe", "unsafe", "unknown"}).at(exit_status);
  }
};

Preflight validate(NodeReader& reader) {
  Snapshot snapshot;
  snapshot.now = read_clocks();
  reader.read_for_restart(snapshot);
  derive(snapshot);
  Preflight preflight{.verdicts = {call_with_parts(validate_cpu_checkpoint, snapshot),
                                   call_with_parts(validate_memory_checkpoint, snapshot),
                                   call_with_parts(validate_dra_checkpoint, snapshot)}};
  for (const RestartVerdict& verdict : preflight.verdicts) {
    if (!verdict.refusals.empty()) {
      preflight.exit_status = kExitFailed;
    } else if (!verdict.doubts.empty() && preflight.exit_status == kExitOk) {
      preflight.exit_status = kExitUnknown;
    }
  }
  return preflight;
}

std::string as_text(const Preflight& preflight) {
  constexpr auto kHeadlines = std::to_array<std::string_view>(
      {"the kubelet would accept its checkpoints", "the kubelet would not start again",
       "it can't be told whether the kubelet would start again"});
  std::string text =
      fmt::format("{}: {}\n", preflight.word(), kHeadlines.at(preflight.exit_status));
  for (const RestartVerdict& verdict : preflight.verdicts) {
    if (!verdict.refusals.empty() || !verdict.doubts.empty()) {
      text += fmt::format("\n{}\n", verdict.file);
    }
    for (const Refusal& refusal : verdict.refusals) {
      text += paragraph("  refused: ", refusal.reason);
    }
    for (const std::string& doubt : verdict.doubts) {
      text += paragraph("  unsure:  ", doubt);
    }
    text += verdict.refusals.empty() ? "" : paragraph("  next:    ", verdict.advice());
  }
  return text;
}

std::string as_json(const Preflight& preflight) {
  JsonObject ledgers;
  for (const RestartVerdict& verdict : preflight.verdicts) {
    std::vector<std::string> refusals;
    std::vector<std::string> doubts;
    std::ranges::transform(verdict.refusals, std::back_inserter(refusals), json_string,
                           &Refusal::reason);
    std::ranges::transform(verdict.doubts, std::back_inserter(doubts), json_string);
    ledgers.object(verdict.ledger,
                   JsonObject()
                       .raw("refusals", json_array(refusals))
                       .raw("doubts", json_array(doubts))
                       .text_if_set("advice", refusals.empty() ? "" : verdict.advice()));
  }
  return JsonObject()
             .number("schema", 1)
             .text("verdict", preflight.word())
             .object("ledgers", ledgers)
             .str() +
         '\n';
}

}  // namespace

int preflight_command(const Options& options) {
  NodeReader reader(options, /*replay=*/true);  // so that it never turns to the API
  Preflight preflight = validate(reader);
  if (preflight.exit_status == kExitFailed) {
    std::this_thread::sleep_for(kBetweenSaves);
    preflight = validate(reader);
  }
  return print(options.json ? as_json(preflight) : as_text(preflight)) ? preflight.exit_status
                                                                       : kExitUnknown;
}

}  // namespace cpuwarden
