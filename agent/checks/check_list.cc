#include "agent/checks/check_list.h"

#include <algorithm>

#include "agent/checks/checks.h"
#include "agent/checks/cluster_checks.h"

namespace cpuwarden {
namespace {

using enum Source;

Duration no_grace(const Snapshot& /*snapshot*/) { return Duration::zero(); }

// An address is taken before its sandbox runs, and a pod's networks are set up one by one.
Duration network_grace(const Snapshot& snapshot) {
  return snapshot.settings.waits() ? std::max<Duration>(kubelet_grace(snapshot), 1min) : 0s;
}

// A reason to skip a check, beyond the state of the sources that it lists.
struct Obstacle {
  bool (*applies)(const Snapshot&) = nullptr;
  std::string_view reason;
  bool retires = false;
  std::string (*detail)(const Snapshot&) = nullptr;
};

constexpr Obstacle kNoReservedCpus{
    [](const Snapshot& snapshot) { return !snapshot.ownership.reserved.is_known(); },
    "the reserved CPUs are not known: ", false,
    [](const Snapshot& snapshot) { return snapshot.ownership.reserved.note(); }};
constexpr Obstacle kNoQuotaSetting{
    [](const Snapshot& snapshot) { return !snapshot.kubelet_config.cfs_quota.is_known(); },
    "cpuCFSQuota is not known: ", false,
    [](const Snapshot& snapshot) { return snapshot.kubelet_config.cfs_quota.note(); }};
constexpr Obstacle kNoSlot{[](const Snapshot& snapshot) { return !snapshot.unwatched.empty(); },
                           "a pinned pod found no room in the BPF maps; raise --bpf.slots"};
constexpr Obstacle kOnACopy{[](const Snapshot& snapshot) { return snapshot.settings.replay; },
                            "a copy can't show a counter rising", true};
constexpr Obstacle kNoNode{[](const Snapshot& snapshot) { return !snapshot.objects.node; },
                           "pods is absent", true};
constexpr Obstacle kNoGrants{[](const Snapshot& snapshot) {
                               return !snapshot.sources.ok(kPods) &&
                                      !snapshot.sources.ok(kKubeletMemory);
                             },
                             "pods is absent", true};
constexpr Obstacle kNoKubelet{[](const Snapshot& snapshot) {
                                return snapshot.malformed.empty() &&
                                       !snapshot.sources.ok(kKubeletConfig) &&
                                       !snapshot.sources.ok(kKubeletCpu) &&
                                       !snapshot.sources.ok(kKubeletMemory);
                              },
                              "kubelet_config is absent"};

struct Check {
  std::string_view kind;
  std::string_view ledger;
  Findings (*run)(const Snapshot&);
  std::vector<Source> needs;
  std::vector<Source> may_use;  // it does without an absent one, but not with one in error
  Obstacle obstacle;
  Duration (*grace)(const Snapshot&) = kubelet_grace;
};

const std::vector<Check>& all_checks() {
  // clang-format off
  static const std::vector<Check> kChecks = {
    {"core_leaked", kKubeletCpuLedger, check_core_leaked, {kKubeletCpu, kCgroups}, {kPods}},
    {"core_leaked", kPowerLedger, check_power_core_leaked,
     {kPower, kKubeletCpu, kCgroups}, {kPods}},
    {"core_stranded", kKubeletCpuLedger, check_core_stranded, {kPods, kKubeletCpu, kTopology}},
    {"core_unaccounted", kKubeletCpuLedger, check_core_unaccounted,
     {kKubeletCpu, kTopology, kKubeletConfig}, {}, kNoReservedCpus},
    {"core_conflict", kKubeletCpuLedger, check_core_conflict,
     {kKubeletCpu, kTopology}, {kKubeletConfig}},
    {"core_conflict", kPowerLedger, check_power_core_conflict, {kPower}, {kKubeletConfig}},
    {"shared_pool_low", kKubeletCpuLedger, check_shared_pool_low, {kKubeletCpu, kTopology}},
    {"cpuset_drift", kKubeletCpuLedger, check_cpuset_drift,
     {kKubeletCpu, kCgroups, kTopology, kPodLogs}, {kKubeletConfig, kPods}},
    {"cpuset_drift", kKubeletMemoryLedger, check_mems_drift,
     {kKubeletMemory, kCgroups, kNumaMemory, kPodLogs}, {kPods}},
    {"pinning_missing", kKubeletCpuLedger, check_pinning_missing, {kPods, kKubeletCpu, kCgroups}},
    {"core_intruded", "", check_core_intruded,
     {kBpf, kKubeletCpu, kCgroups, kTopology}, {}, kNoSlot},
    {"irq_on_exclusive", "", check_irq_on_exclusive,
     {kPods, kInterrupts, kKubeletCpu, kTopology}, {}, kOnACopy},
    {"epp_drift", "", check_epp_drift,
     {kCpufreq, kKubeletCpu, kCgroups, kTopology, kKubeletConfig}, {kPods, kPower}, kNoReservedCpus},
    {"epp_contested", "", check_epp_contested, {kCpufreq}, {}, {}, no_grace},
    {"tuning_drift", kPowerLedger, check_power_tuning_drift,
     {kPower, kKubeletCpu, kCgroups, kTopology}, {kPods}},
    {"tuning_drift", kCrioLedger, check_crio_tuning_drift,
     {kCrio, kKubeletCpu, kCgroups, kTopology}, {kPods}},
    {"cpu_quota_drift", "", check_cpu_quota_drift,
     {kPods, kCgroups, kKubeletConfig}, {kKubeletCpu}, kNoQuotaSetting},
    {"pinned_throttled", "", check_pinned_throttled,
     {kKubeletCpu, kCgroups, kPodLogs}, {}, kOnACopy},
    {"cgroup_orphaned", "", check_cgroup_orphaned, {kPods, kCgroups}},
    {"checkpoint_invalid", kKubeletCpuLedger, check_cpu_checkpoint_invalid,
     {}, {kKubeletCpu, kKubeletConfig, kTopology}, kNoKubelet},
    {"checkpoint_invalid", kKubeletMemoryLedger, check_memory_checkpoint_invalid,
     {}, {kKubeletMemory, kKubeletConfig, kNumaMemory}, kNoKubelet},
    {"memory_leaked", kKubeletMemoryLedger, check_memory_leaked,
     {kKubeletMemory, kCgroups}, {kPods}},
    {"memory_misplaced", "", check_memory_misplaced,
     {kCgroups, kNumaMemory, kPodLogs, kTopology}, {kKubeletCpu, kKubeletMemory}},
    {"hugepages_drift", "", check_hugetlb_limits, {kCgroups}, {kPods, kKubeletMemory}, kNoGrants},
    {"hugepages_drift", kKubeletMemoryLedger, check_hugepages_missing,
     {kKubeletMemory, kNumaMemory}},
    {"ip_leaked", kCniLedger, check_ip_leaked,
     {kCni, kCgroups, kPodLogs}, {kPods}, {}, network_grace},
    {"cni_cache_stale", kCniLedger, check_cni_cache_stale,
     {kCni, kCgroups, kPodLogs}, {}, {}, network_grace},
    {"device_conflict", kKubeletDeviceLedger, check_device_conflict,
     {kKubeletDevice, kCgroups}, {kPods}},
    {"label_stale", "", check_label_stale, {kCpuinfo}, {kPods}, kNoNode},
    {"kubelet_down", "", check_kubelet_down, {kKubeletProcess}},
  };
  // clang-format on
  return kChecks;
}

// These are absent by choice or because they were uninstalled, never by accident.
bool is_optional(Source source) {
  return source == kBpf || source == kPods || source == kPower || source == kCrio ||
         source == kCni || source == kKubeletDevice;
}

void find_obstacle(const Check& check, const Snapshot& snapshot, CheckResult& result) {
  const Sources& sources = snapshot.sources;
  for (const Source source : check.needs) {
    if (sources[source].state == SourceState::kAbsent) {
      result.skipped_because = fmt::format("{} is absent", name_of(source));
      result.retired = is_optional(source);
      return;
    }
  }
  for (const auto* list : {&check.needs, &check.may_use}) {
    for (const Source source : *list) {
      const bool is_its_subject =
          check.kind == "checkpoint_invalid" && snapshot.malformed.contains(source);
      if (sources.failed(source) && !is_its_subject) {
        result.skipped_because = fmt::format("{} is in error", name_of(source));
        result.blind = true;
        return;
      }
    }
  }
  if (check.obstacle.applies != nullptr && check.obstacle.applies(snapshot)) {
    result.skipped_because = check.obstacle.reason;
    result.skipped_because +=
        check.obstacle.detail != nullptr ? check.obstacle.detail(snapshot) : "";
    result.retired = check.obstacle.retires;
  }
}

bool reads_the_api(const Check& check) {
  const auto is_api = [](Source source) { return source == kPods || source == kPower; };
  return std::ranges::any_of(check.needs, is_api) || std::ranges::any_of(check.may_use, is_api);
}

// A running kubelet would clear these itself, and their usual advice needs one.
void blame_stopped_kubelet(CheckResult& result) {
  static const std::set<std::string_view> kClearedByKubelet = {
      "core_leaked",     "core_unaccounted", "memory_leaked", "cgroup_orphaned", "cpuset_drift",
      "pinning_missing", "cpu_quota_drift",  "ip_leaked",     "cni_cache_stale"};
  const bool follows = kClearedByKubelet.contains(result.kind) && result.ledger != kPowerLedger;
  for (Finding& finding : result.findings) {
    if (follows || result.kind == "checkpoint_invalid") {
      finding.message += "; the kubelet is down";
    }
    if (follows) {
      finding.advice = "Start the kubelet first: see kubelet_down. This may then clear by itself.";
    }
  }
}

}  // namespace

std::set<std::string> check_kinds() {
  std::set<std::string> kinds = cluster_check_kinds();
  for (const Check& check : all_checks()) {
    kinds.emplace(check.kind);
  }
  return kinds;
}

std::vector<CheckResult> run_checks(const Snapshot& snapshot,
                                    const std::set<std::string>& disabled_kinds) {
  std::vector<CheckResult> results;
  for (const Check& check : all_checks()) {
    CheckResult& result = results.emplace_back();
    result.kind = check.kind;
    result.ledger = check.ledger;
    result.grace = check.grace(snapshot);
    if (disabled_kinds.contains(result.kind)) {
      result.disable();
    } else {
      find_obstacle(check, snapshot, result);
    }
    if (result.ran()) {
      result.take(check.run(snapshot));
      result.confirmed_at = reads_the_api(check) ? snapshot.objects_confirmed_at : std::nullopt;
    }
    if (snapshot.sources.ok(kKubeletProcess) && !snapshot.kubelet.is_running) {
      blame_stopped_kubelet(result);
    }
  }
  return results;
}

}  // namespace cpuwarden
