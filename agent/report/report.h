// What the daemon publishes. A report never changes once published, so any thread may read it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "agent/cluster/state/quota_line.h"
#include "agent/findings/finding.h"
#include "agent/findings/source.h"
#include "agent/node/state/machine.h"
#include "agent/node/state/ownership.h"
#include "agent/node/state/stall.h"
#include "agent/report/admission.h"
#include "agent/report/capacity.h"
#include "agent/report/correction.h"
#include "agent/report/pod_report.h"
#include "agent/report/preflight_verdict.h"
#include "agent/report/stall_totals.h"
#include "agent/report/usage.h"
#include "agent/report/wait_totals.h"

namespace cpuwarden {

struct IsolationSetting;
struct NodeTraits;
struct Snapshot;

struct CpuReport {
  int cpu = 0;
  CpuPlace place;
  Pool pool = Pool::kUnknown;
  bool isolated = false;
  std::string pod_uid;
  ContainerName holder;
  std::string epp;
  std::string wanted_epp;
  std::string governor;
  std::optional<Duration> epp_age;  // if it is from an earlier audit
  // How long the CPU has been watched for intruders; unset if it is not watched.
  std::optional<Duration> watched_for;

  [[nodiscard]] bool has_owner() const {
    return pool == Pool::kExclusive || pool == Pool::kConflict;
  }
};

using CorrectionCounts = std::map<std::pair<std::string, Outcome>, std::uint64_t>;

struct Audit {
  std::string node;
  WallTime time;
  Sources sources;
  std::span<const Source> scope = kNodeSources;  // the sources that this kind of audit reads
  std::map<std::string, std::string> checks;  // by kind, why the check was skipped; empty if it ran
  std::vector<Finding> findings;
  std::vector<OmittedFindings> omitted;
  std::size_t pending = 0;  // faults above info that have yet to outlast their grace
  std::vector<CpuReport> cpus;
  CpuSet offline;
  std::map<int, CpuInterrupts> interrupts;  // exclusive CPUs only
  std::map<int, NumaCapacity> capacity;
  std::optional<std::uint64_t> dying_cgroups;
  CorrectionCounts corrections;
  std::string not_correcting_because;  // set if --correct was given, but nothing may be written
  std::optional<std::string> ignore_file_error;  // unset with no such file; empty while it is good
  std::vector<QuotaLine> quotas;
  AdmissionState admission;
  PreflightVerdict preflight = PreflightVerdict::kUnknown;

  // For `top` and `explain`.
  PodReports pods;
  std::vector<Intruder> intruders;
  IntrusionLimits intrusion_limits;
  CpuSet quiet;
  CpuSet housekeeping;
  std::shared_ptr<const std::vector<IsolationSetting>> isolation;  // of a node
  std::shared_ptr<const NodeTraits> traits;
  Reader reader = Reader::kOnTheNode;  // of what this process prints and serves
  std::size_t memory_nodes = 0;

  // The open findings that count, or those that are ignored, with or without their details.
  [[nodiscard]] std::size_t count_findings(bool ignored) const;
  [[nodiscard]] bool is_of_a_node() const { return scope.data() == kNodeSources.data(); }
};

struct Observation {
  Usage usage;
  std::map<std::string, bool> programs;  // whether each is attached
  bool bpf_wanted = false;
  std::uint64_t events_lost = 0;
  std::uint64_t cgroups_overflowed = 0;
  std::size_t slots_used = 0;
  std::size_t slots = 0;

  StallState stalls;
  StallTotals stall_totals;
  std::vector<std::string> unseen_causes;  // this kernel lacks their tracepoints
  WaitState waits;
  WaitTotals wait_totals;
  std::map<ContainerName, Quantity> needed_limits;
  std::optional<bool> history_ok;
  std::uint64_t history_dropped = 0;         // stalls for which the history had no room
  std::uint64_t history_files_given_up = 0;  // to a full disk
};

// A report has two parts, because counters are sampled more often than the node is audited.
struct Report {
  std::shared_ptr<const Audit> audit;
  std::shared_ptr<const Observation> observation;
};

// A kind has one check for each ledger. It ran if one of them did and none was blind.
std::map<std::string, std::string> states_by_kind(const std::vector<CheckResult>& results);
Audit summarize(const Snapshot& snapshot, const std::vector<CheckResult>& results,
                std::vector<Finding> findings);

}  // namespace cpuwarden
