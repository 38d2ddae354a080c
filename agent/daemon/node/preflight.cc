#include "agent/daemon/node/preflight.h"

#include <algorithm>
#include <thread>

#include "agent/base/layout.h"
#include "agent/findings/finding.h"
#include "agent/io/clock.h"
#include "agent/io/json_writer.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/host/procfs.h"
#include "agent/sources/kubelet/device_checkpoint.h"
#include "agent/sources/kubelet/resource_files.h"
#include "agent/sources/source_table.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

// The kubelet saves a change in two steps, and the file between them is not a valid one.
constexpr Duration kBetweenSaves = 300ms;

Preflight read_preflight(const SourceOptions& options, int next_minor) {
  Snapshot snapshot;
  snapshot.now = read_clocks();
  snapshot.host = read_host(options.paths);
  snapshot.next_minor = next_minor;
  make_stage_reader({Stage::kMachine, Stage::kPods, Stage::kLedgers}, options)(snapshot);
  snapshot.sources[Source::kPods] = {};  // a capture's manifest says otherwise
  static_cast<DeviceState&>(snapshot) =
      read_device_checkpoint(options.paths).value_or(DeviceState{});
  static_cast<ResourceFileState&>(snapshot) = examine_resource_files(options.paths);
  derive(snapshot);
  return Preflight::of(snapshot);
}

}  // namespace

Preflight Preflight::of(const Snapshot& snapshot) {
  Preflight preflight{.ledgers = judge_restart(snapshot)};
  const int minor = call_with_parts(next_releases, snapshot).back();
  for (RestartVerdict& ledger : preflight.ledgers) {
    if (minor < kOldestKnownMinor || minor > kNewestKnownMinor) {
      for (Refusal& refusal : std::exchange(ledger.refusals, {})) {
        ledger.doubts.push_back(std::move(refusal.reason));
      }
      if (ledger.ledger == kKubeletConfigLedger) {
        ledger.doubts.push_back(
            fmt::format("this cpuwarden knows the kubelets from 1.{} to 1.{}, and not 1.{}",
                        kOldestKnownMinor, kNewestKnownMinor, minor));
      }
    }
    if (!ledger.refusals.empty()) {
      preflight.verdict = PreflightVerdict::kUnsafe;
    } else if (!ledger.doubts.empty() && preflight.verdict == PreflightVerdict::kSafe) {
      preflight.verdict = PreflightVerdict::kUnknown;
    }
  }
  return preflight;
}

Preflight Preflight::read(const SourceOptions& options, int next_minor) {
  if (Preflight first = read_preflight(options, next_minor);
      first.verdict != PreflightVerdict::kUnsafe) {
    return first;
  }
  std::this_thread::sleep_for(kBetweenSaves);
  return read_preflight(options, next_minor);
}

std::vector<std::string> Preflight::unjudged() const {
  std::vector<std::string> all = {
      "Settings other than those of the CPU, memory and topology managers, the container runtime, "
      "certificates, and whether the pods still match the Node's labels."};
  for (const RestartVerdict& ledger : ledgers) {
    all.insert(all.end(), ledger.unjudged.begin(), ledger.unjudged.end());
  }
  return all;
}

std::string Preflight::text() const {
  const bool would_start = std::ranges::all_of(ledgers, [](const RestartVerdict& ledger) {
    return ledger.refusals.empty() || ledger.ledger == kAdmissionLedger;
  });
  const auto headlines = std::to_array<std::string_view>(
      {"the kubelet would accept its checkpoints, its config and its running pods",
       would_start ? "a restart of the kubelet would end running pods"
                   : "the kubelet would not start again",
       "it can't be told whether the kubelet would start again and keep its pods"});
  std::string text =
      fmt::format("{}: {}\n", name_of(verdict), headlines.at(std::to_underlying(verdict)));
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
  text += "\nnot judged\n";
  for (const std::string& part : unjudged()) {
    text += paragraph("  ", part);
  }
  return text;
}

std::string Preflight::json() const {
  PreflightAnswer answer{.verdict = std::string(name_of(verdict)), .unjudged = unjudged()};
  for (const RestartVerdict& ledger : ledgers) {
    LedgerVerdict one{.doubts = ledger.doubts,
                      .advice = ledger.refusals.empty() ? "" : ledger.advice()};
    std::ranges::transform(ledger.refusals, std::back_inserter(one.refusals), &Refusal::reason);
    answer.ledgers.emplace_back(ledger.ledger, std::move(one));
  }
  return to_wire(answer, JsonObject().number("schema", 1)).str() + '\n';
}

}  // namespace cpuwarden
