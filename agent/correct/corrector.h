// What a corrector gives to the engine. The engine does everything that correctors have in common.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/findings/finding.h"
#include "agent/kube/api.h"
#include "agent/node/state/snapshot.h"
#include "agent/report/correction.h"
#include "agent/sources/common/source_options.h"

namespace cpuwarden {

// One planned write.
struct Change {
  std::string target;  // what is written to, in the corrector's own notation
  CpuSet cpus;         // all that the write affects
  std::string from;
  std::string to;

  // The rest is set only by a FileRepair.
  std::string subject;  // the target's owner: "container app of pod default/web"
  std::string pod_uid;
  std::string container;
  std::string writer;  // who wrote `from`, if that was seen
  bool goes_first = false;

  bool operator==(const Change&) const = default;
};

using Changes = std::vector<Change>;

// How one write ended.
struct Attempt {
  Outcome outcome = Outcome::kFailed;
  std::string cause;           // of a failure, with its remedy
  std::string read_back;       // empty if the write was refused, or nothing could be read
  std::optional<CpuSet> cpus;  // set if the write affected fewer CPUs than planned
};

// A target's value on the node, or else why it can't be read.
struct TargetValue {
  CpuSet cpus;
  std::expected<std::string, Attempt> value;
};

// For a corrector that keeps each CPU's file at its owner's value, partly without a finding. These
// writes are journalled and can be reverted.
struct NodeWrite {
  // The CPU that a journalled target stands for. Empty if the target is not valid.
  CpuSet (*cpus_of)(const std::string& target);
  TargetValue (*read)(const std::string& target, const HostPaths& paths);
  Attempt (*apply)(const Change& change, const HostPaths& paths);
  // False for a failure that has been reported before.
  bool (*record)(const Change& change, const Attempt& attempt, Instant now, WriteState& state);
  // Notes that an earlier process left one of these values on these CPUs.
  void (*restore)(const CpuSet& cpus, const std::set<std::string>& written, WriteState& state);
};

// For a corrector that repairs one lasting finding at a time, by journalled writes to files.
struct FileRepair {
  // The writes that repair the finding, or else why none is safe. It does no I/O.
  Result<Changes> (*plan)(const Finding& finding, const Snapshot& snapshot);
  // Fails with ENOENT if the target has gone.
  Result<std::string> (*read)(const std::string& target, const HostPaths& paths);
  Attempt (*apply)(const Change& change, const HostPaths& paths);
  // The paths that `doctor` tests for the right to write.
  std::vector<std::string> (*needs_to_write)(const HostPaths& paths);

  // Optional. What the target should hold, by ledgers that were read again after the write.
  std::string (*wanted_now)(const Change& made, const Snapshot& snapshot) = nullptr;
  // Optional. What a target that was written earlier should hold, as its reason goes away.
  std::string (*give_back)(const std::string& original, const std::string& current,
                           const Snapshot& snapshot) = nullptr;
  bool needs_fresh_objects = false;  // the pods are listed again between the read and the write
  bool undoing_restores_a_fault = false;  // `revert` then keeps its writes, unless it is asked
  std::string_view why_final;             // set if the corrector's writes can't be undone
};

// For a corrector that repairs an API object, whose controller then changes the node.
struct ApiRepair {
  using Task = std::function<Attempt(Api&)>;

  // The task runs on the API thread, and must read its evidence again before it writes.
  Task (*make_task)(const Change& change, const Snapshot& snapshot, const SourceOptions& options);
  // The changes that will be planned if their findings last.
  std::vector<Change> (*candidates)(const Snapshot& snapshot);
  std::string_view without_api;  // the error if there is no API server
};

struct Corrector {
  std::string_view name;          // in --correct, metrics and the journal
  std::string_view comes_with;    // set if --correct turns it on by another's name
  std::string_view event_action;  // in Kubernetes Events
  Kind kind;                      // the findings that it repairs
  std::string_view ledger;        // empty for any
  std::vector<Outcome> outcomes;  // each has a series in the metrics from the start
  // The check behind those findings. Ignore rules are tried on its result before each write.
  Findings (*check)(const Snapshot& snapshot);
  // The writes that are due. It does no I/O. `lasting` are its open findings. A FileRepair has
  // its own.
  std::vector<Change> (*plan)(const Snapshot& snapshot, const Findings& lasting);
  std::string (*describe)(const Change& change);
  // The exact write, as a shell command. Null for an ApiRepair.
  std::string (*spell)(const Change& change, const HostPaths& paths) = nullptr;
  // A corrector has exactly one of these three ways to write.
  std::optional<NodeWrite> node_write;
  std::optional<FileRepair> file_repair;
  std::optional<ApiRepair> api_repair;

  [[nodiscard]] bool repairs(const Finding& finding) const {
    return finding.kind == kind && (ledger.empty() || finding.ledger == ledger);
  }
};

using Attempts = std::vector<std::pair<Change, Attempt>>;

// The attempts as they are reported. Those that differ only in their CPUs become one.
std::vector<Correction> to_corrections(const Corrector& corrector, const Attempts& attempts,
                                       const HostPaths& paths);

}  // namespace cpuwarden
