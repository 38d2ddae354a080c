#include "agent/node/checks/check_list.h"

#include <algorithm>

#include "agent/findings/check_runner.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/restart.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

using enum Kind;
using enum Source;
using NodeCheck = Check<Snapshot>;

template <auto Function>
Findings run(const Snapshot& snapshot, std::string_view /*ledger*/) {
  return call_with_parts(Function, snapshot);
}

// A check of the merged CPU claims has one row for each ledger. Each row keeps the findings about
// its own ledger.
template <auto Function>
Findings run_for_ledger(const Snapshot& snapshot, std::string_view ledger) {
  Findings findings = call_with_parts(Function, snapshot);
  std::erase_if(findings, [&](const Finding& finding) {
    return snapshot.claims.ledger_of(finding.pod_uid) != ledger;
  });
  return findings;
}

std::optional<Skip> skip_if(bool applies, std::string reason, bool closes_findings = false) {
  return applies ? std::optional(Skip{std::move(reason), closes_findings}) : std::nullopt;
}

std::optional<Skip> without_reserved_cpus(const Snapshot& snapshot) {
  const Known<CpuSet>& reserved = snapshot.ownership.reserved;
  return skip_if(!reserved.is_known(), "the reserved CPUs are not known: " + reserved.note());
}

std::optional<Skip> without_quota_setting(const Snapshot& snapshot) {
  const Known<bool>& quota = snapshot.kubelet_config.cfs_quota;
  return skip_if(!quota.is_known(), "cpuCFSQuota is not known: " + quota.note());
}

std::optional<Skip> without_bpf_slot(const Snapshot& snapshot) {
  return skip_if(!snapshot.unwatched.empty(),
                 "a pinned pod found no room in the BPF maps; raise --bpf.slots");
}

std::optional<Skip> without_stall_recorder(const Snapshot& snapshot) {
  const std::string& reason = snapshot.stalls_unrecorded_because;
  return reason.empty() ? without_bpf_slot(snapshot) : Skip{reason, true};
}

std::optional<Skip> without_waits(const Snapshot& snapshot) {
  const std::string& reason = snapshot.waits_unrecorded_because;
  return skip_if(!reason.empty(), reason, true);
}

std::optional<Skip> without_threads(const Snapshot& snapshot) {
  const std::string& reason = snapshot.threads_unseen_because;
  return skip_if(!reason.empty(), reason, true);
}

// The source is in error if any setting is, and the others can still be judged.
std::optional<Skip> without_host_settings(const Snapshot& snapshot) {
  return skip_if(snapshot.sources[kIsolation].state == SourceState::kAbsent, "isolation is absent",
                 true);
}

std::optional<Skip> on_a_copy(const Snapshot& snapshot) {
  return skip_if(snapshot.settings.replay, "a copy can't show a counter rising", true);
}

std::optional<Skip> without_node_object(const Snapshot& snapshot) {
  return skip_if(!snapshot.objects.node, "pods is absent", true);
}

std::optional<Skip> with_doubtful_addresses(const Snapshot& snapshot) {
  return skip_if(has_only_doubtful_addresses(snapshot, snapshot),
                 "an address names no pod, and a pod here shows no sandbox that could own it",
                 /*closes_findings=*/true);
}

std::optional<Skip> without_grants(const Snapshot& snapshot) {
  return skip_if(!snapshot.sources.ok(kPods) && !snapshot.sources.ok(kKubeletMemory),
                 "pods is absent", true);
}

std::optional<Skip> without_kubelet(const Snapshot& snapshot) {
  const Sources& sources = snapshot.sources;
  return skip_if(snapshot.malformed.empty() && !sources.ok(kKubeletConfig) &&
                     !sources.ok(kKubeletCpu) && !sources.ok(kKubeletMemory),
                 "kubelet_config is absent");
}

// clang-format off
std::vector<NodeCheck> checks_of_claims(std::string_view ledger, Source own) {
  return {
    {{kCoreLeaked, ledger, {own, kCgroups}, {kPods}}, run_for_ledger<check_core_leaked>},
    {{kCoreConflict, ledger, {own, kTopology}, {kKubeletConfig}},
     run_for_ledger<check_core_conflict>},
    {{kSharedPoolLow, ledger, {own, kTopology}}, run_for_ledger<check_shared_pool_low>},
    {{kCpusetDrift, ledger, {own, kCgroups, kTopology, kPodLogs}, {kKubeletConfig, kPods}},
     run_for_ledger<check_cpuset_drift>},
  };
}

// As a need, kKubeletCpu is met by any ledger of CPUs.
std::vector<NodeCheck> other_checks() {
  return {
    {{kCoreStranded, kKubeletCpuLedger, {kPods, kKubeletCpu, kTopology}},
     run_for_ledger<check_core_stranded>},
    {{kCoreUnaccounted, kKubeletCpuLedger, {kKubeletCpu, kTopology, kKubeletConfig}},
     run_for_ledger<check_core_unaccounted>, without_reserved_cpus},
    {{kPinningMissing, kKubeletCpuLedger, {kPods, kKubeletCpu, kCgroups}},
     run<check_pinning_missing>},
    {{kCoreLeaked, kPowerLedger, {kPower, kKubeletCpu, kCgroups}, {kPods}},
     run<check_power_core_leaked>},
    {{kCoreConflict, kPowerLedger, {kPower}, {kKubeletConfig}}, run<check_power_core_conflict>},
    {{kCpusetDrift, kKubeletMemoryLedger, {kKubeletMemory, kCgroups, kNumaMemory, kPodLogs}, {kPods}},
     run<check_mems_drift>},
    {{kCoreIntruded, "", {kBpf, kKubeletCpu, kCgroups, kTopology}},
     run<check_core_intruded>, without_bpf_slot},
    {{kPodStalled, "", {kBpf, kKubeletCpu, kCgroups, kTopology}},
     run<check_pod_stalled>, without_stall_recorder},
    {{kPodContended, "", {kBpf, kPods, kCgroups}, {}, 5min},
     run<check_pod_contended>, without_waits},
    {{kAffinityDrift, "", {kBpf, kCgroups, kTopology, kPodLogs}},
     run<check_affinity_drift>, without_threads},
    {{kIsolationGap, "", {kKubeletCpu, kTopology}, {kPods}},
     run<check_isolation_gap>, without_host_settings},
    {{kIrqOnExclusive, "", {kPods, kInterrupts, kKubeletCpu, kTopology}},
     run<check_irq_on_exclusive>, on_a_copy},
    {{kEppDrift, "", {kCpufreq, kKubeletCpu, kCgroups, kTopology, kKubeletConfig}, {kPods, kPower}},
     run<check_epp_drift>, without_reserved_cpus},
    {{kEppContested, "", {kCpufreq}}, run<check_epp_contested>},
    {{kCorrectionContested, ""}, run<check_correction_contested>},
    {{kTuningDrift, kPowerLedger, {kPower, kKubeletCpu, kCgroups, kTopology}, {kPods}},
     run<check_power_tuning_drift>},
    {{kTuningDrift, kCrioLedger, {kCrio, kKubeletCpu, kCgroups, kTopology}, {kPods, kIsolation}},
     run<check_crio_tuning_drift>},
    {{kCpuQuotaDrift, "", {kPods, kCgroups, kKubeletConfig}, {kKubeletCpu}},
     run<check_cpu_quota_drift>, without_quota_setting},
    {{kCpuWeightDrift, "", {kPods, kCgroups}, {kKubeletConfig, kNri, kKoordinatorCpu}},
     run<check_cpu_weight_drift>},
    {{kPinnedThrottled, "", {kKubeletCpu, kCgroups, kPodLogs}},
     run<check_pinned_throttled>, on_a_copy},
    {{kCgroupOrphaned, "", {kPods, kCgroups}}, nullptr, nullptr,
     [](const Snapshot& snapshot, FindingCollector& all) { check_cgroup_orphaned(snapshot, all); }},
    {{kCheckpointInvalid, kKubeletCpuLedger, {}, {kKubeletCpu, kKubeletConfig, kTopology}},
     run<check_cpu_checkpoint_invalid>, without_kubelet},
    {{kCheckpointInvalid, kKubeletMemoryLedger, {}, {kKubeletMemory, kKubeletConfig, kNumaMemory}},
     run<check_memory_checkpoint_invalid>, without_kubelet},
    {{kCheckpointInvalid, kKubeletDraLedger, {kKubeletDra}, {kKubeletConfig}},
     run<check_dra_checkpoint_invalid>},
    {{kCheckpointInvalid, kKubeletConfigLedger, {kKubeletConfig, kTopology}},
     run<check_config_invalid>},
    {{kCheckpointInvalid, kKubeletResourcesLedger, {}}, run<check_resource_files_invalid>, without_kubelet},
    {{kMemoryLeaked, kKubeletMemoryLedger, {kKubeletMemory, kCgroups}, {kPods}},
     run<check_memory_leaked>},
    {{kMemoryMisplaced, "", {kCgroups, kNumaMemory, kPodLogs, kTopology},
      {kKubeletCpu, kKubeletMemory}}, run<check_memory_misplaced>},
    {{kHugepagesDrift, "", {kCgroups}, {kPods, kKubeletMemory}},
     run<check_hugetlb_limits>, without_grants},
    {{kHugepagesDrift, kKubeletMemoryLedger, {kKubeletMemory, kNumaMemory}},
     run<check_hugepages_missing>},
    {{kIpLeaked, kCniLedger, {kCni, kCgroups, kPodLogs}, {kPods}},
     run<check_ip_leaked>, with_doubtful_addresses},
    {{kCniCacheStale, kCniLedger, {kCni, kCgroups, kPodLogs}},
     run<check_cni_cache_stale>},
    {{kDeviceConflict, kKubeletDeviceLedger, {kKubeletDevice, kCgroups}, {kPods}},
     run<check_device_conflict>},
    {{kDeviceMisplaced, kKubeletDeviceLedger, {kKubeletDevice, kCgroups, kTopology},
      {kKubeletCpu, kKubeletConfig}}, run<check_device_misplaced>},
    {{kLabelStale, "", {kCpuinfo}, {kPods}}, run<check_label_stale>, without_node_object},
    {{kAnnotationIgnored, "", {kPods}}, run<check_annotation_ignored>},
    {{kKubeletDown, "", {kKubeletProcess}}, run<check_kubelet_down>},
  };
}
// clang-format on

// The claims are merged, so a check that needs one of their ledgers is blind if any is in error.
void add_claim_sources(CheckSpec& spec) {
  const auto is_needed = [&](const ClaimLedger& ledger) {
    return std::ranges::count(spec.needs, ledger.source) > 0;
  };
  const bool may_use_claims =
      spec.kind != kCheckpointInvalid && std::ranges::count(spec.may_use, kKubeletCpu) > 0;
  if (may_use_claims || std::ranges::any_of(claim_ledgers(), is_needed)) {
    std::ranges::transform(claim_ledgers(), std::back_inserter(spec.may_use), &ClaimLedger::source);
  }
}

std::vector<NodeCheck> node_checks() {
  std::vector<NodeCheck> checks;
  for (const ClaimLedger& ledger : claim_ledgers()) {
    std::ranges::move(checks_of_claims(ledger.name, ledger.source), std::back_inserter(checks));
  }
  std::ranges::move(other_checks(), std::back_inserter(checks));
  for (NodeCheck& check : checks) {
    add_claim_sources(check.spec);
  }
  return checks;
}

bool restart_is_safe(const Snapshot& snapshot) {
  return std::ranges::all_of(judge_restart(snapshot), [](const RestartVerdict& one) {
    return one.refusals.empty() && one.doubts.empty();
  });
}

void add_remedies(const Snapshot& snapshot, const DetailPolicy& detail,
                  std::vector<CheckResult>& results) {
  const Circumstances around{
      .snapshot = snapshot,
      .node = call_with_parts(traits_of, snapshot),
      .kubelet_is_down =
          snapshot.sources.ok(kKubeletProcess) && !snapshot.kubelet_process.is_running,
      .has_invalid_checkpoint = std::ranges::any_of(results,
                                                    [](const CheckResult& result) {
                                                      return result.kind == kCheckpointInvalid &&
                                                             !result.findings.empty();
                                                    }),
      .restart_is_safe = [&] { return restart_is_safe(snapshot); }};
  for (CheckResult& result : results) {
    for (Finding& finding : result.findings) {
      if (around.kubelet_is_down &&
          (awaits_the_kubelet(finding) || result.kind == kCheckpointInvalid)) {
        finding.message += "; the kubelet is down";
      }
      // A command must not touch the CPUs that a rule has split off.
      finding.remedy =
          remedy_for(mark_ignored({finding}, detail.ignore_rules, detail.now).front(), around);
    }
  }
}

}  // namespace

std::vector<CheckResult> run_checks(const Snapshot& snapshot, const std::set<Kind>& disabled,
                                    const DetailPolicy& detail) {
  CheckConditions conditions{.sources = snapshot.sources,
                             .disabled = disabled,
                             .grace = snapshot.effective_grace,
                             .confirmed_at = snapshot.objects_confirmed_at,
                             .detail = detail};
  for (const auto& [source, damage] : snapshot.malformed) {
    conditions.malformed.insert(source);
  }
  static const std::vector<NodeCheck> kChecks = node_checks();
  std::vector<CheckResult> results = run_check_table(kChecks, snapshot, conditions);
  add_remedies(snapshot, detail, results);
  return results;
}

}  // namespace cpuwarden
