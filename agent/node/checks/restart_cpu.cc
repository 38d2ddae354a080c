#include <algorithm>

#include "agent/findings/finding.h"
#include "agent/node/checks/restart.h"
#include "agent/node/derive/admission/cpu_packing.h"

namespace cpuwarden {
namespace {

// What the kubelet refuses with or without a checkpoint.
void validate_cpu_settings(const CpuState& state, const KubeletState& kubelet,
                           RestartVerdict& verdict) {
  const KubeletConfig& config = next_config(state, kubelet);
  const bool knows_policy = verdict.knows(config.cpu_policy, "cpuManagerPolicy");
  if (!verdict.knows(config.reserved_cpus, "reservedSystemCPUs")) {
    return;
  }
  const CpuSet& listed = config.reserved_cpus.value();
  if (const CpuSet absent = listed - state.topology.online; !absent.empty()) {
    verdict.refuse_config(
        fmt::format("reservedSystemCPUs names {}, not online here", absent.phrase()));
  }
  if (!listed.empty() && verdict.knows(config.reserves_cgroups, "systemReservedCgroup") &&
      config.reserves_cgroups.value()) {
    verdict.refuse_config(
        "reservedSystemCPUs can't be used with systemReservedCgroup or kubeReservedCgroup");
  }
  if (knows_policy && config.cpu_policy.is("static") && listed.empty() &&
      verdict.knows(config.reserved_count, "the number of reserved CPUs") &&
      config.reserved_count.is(0)) {
    verdict.refuse_config("the static policy needs reserved CPUs, and the config reserves none");
  }
}

void validate_reserved_pool(const CpuSet& reserved, const AuditContext& state,
                            const KubeletState& kubelet, RestartVerdict& verdict) {
  const KubeletConfig& config = next_config(state, kubelet);
  const CpuSet& default_set = kubelet.cpu_ledger.default_set;
  if (config.workload_pinning.is(true)) {
    if (reserved.intersects(default_set)) {
      verdict.refuse("workload partitioning is on, and its default set holds reserved " +
                     (reserved & default_set).phrase());
    }
    return;
  }
  if (!verdict.knows(config.strict_reservation, "strict-cpu-reservation")) {
    return;
  }
  const bool is_strict = config.strict_reservation.value();
  const CpuSet wrong = is_strict ? reserved & default_set : reserved - default_set;
  if (!wrong.empty() && verdict.knows(config.workload_pinning, "OpenShift's workload pinning")) {
    verdict.refuse((is_strict ? "reservation is now strict, and its default set holds reserved "
                              : "its default set lacks reserved ") +
                   wrong.phrase());
  }
}

void validate_reservation(const CpuState& state, const KubeletState& kubelet,
                          RestartVerdict& verdict) {
  const KubeletConfig& config = next_config(state, kubelet);
  const CpuLedger& ledger = kubelet.cpu_ledger;
  const Known<CpuSet> reservation = static_reservation(config, state.topology);
  const CpuSet unlisted = state.topology.online - ledger.default_set - ledger.assigned();
  if (!config.reserved_cpus.is_known() || !verdict.knows(reservation, "the set of reserved CPUs")) {
    return;
  }
  const CpuSet& reserved = reservation.value();
  const CpuSet held = reserved & ledger.assigned();
  // The agent works out which CPUs a count reserves, and the checkpoint may prove that wrong.
  if (config.reserved_cpus.is({}) &&
      (!held.empty() || (config.strict_reservation.is(true) && !unlisted.empty() &&
                         reserved.intersects(ledger.default_set)))) {
    verdict.doubts.emplace_back(
        "it does not fit the CPUs that kubeReserved and systemReserved seem to reserve; pass "
        "--reserved-cpus");
    return;
  }
  if (held.empty()) {
    validate_reserved_pool(reserved, state, kubelet, verdict);
  } else {
    verdict.refuse(fmt::format("the config reserves {}, which a pod holds", held.phrase()));
  }
  if (!reserved.covers(unlisted)) {
    verdict.refuse(fmt::format("it lacks online {}", (unlisted - reserved).phrase()));
  }
}

void validate_pools(const CpuState& state, const KubeletState& kubelet, RestartVerdict& verdict) {
  const CpuLedger& ledger = kubelet.cpu_ledger;
  const CpuSet assigned = ledger.assigned();
  const CpuSet known = ledger.default_set | assigned;
  if (known.empty()) {
    return;  // the kubelet fills it in
  }
  validate_reservation(state, kubelet, verdict);
  if (ledger.default_set.empty()) {
    verdict.refuse("its default set is empty while pods hold CPUs");
  }
  if (assigned.intersects(ledger.default_set)) {
    verdict.refuse(fmt::format("it has {} both in the default set and in a pod's entry",
                               (assigned & ledger.default_set).phrase()));
  }
  if (const CpuSet gone = known - state.topology.online; !gone.empty()) {
    verdict.refuse(fmt::format("it lists {}, no longer online", gone.phrase()));
  }
}

}  // namespace

RestartVerdict validate_cpu_checkpoint(const CpuState& state, const KubeletState& kubelet) {
  RestartVerdict verdict{.ledger = kKubeletCpuLedger, .file = std::string(kCpuCheckpointName)};
  const CpuLedger& ledger = kubelet.cpu_ledger;
  const bool has_pod_entries = std::ranges::any_of(
      ledger.pods, [](const auto& entry) { return !entry.second.pod_level.empty(); });
  const bool is_loaded =
      validate_head({Source::kKubeletCpu, ledger.policy, ledger.checksum, has_pod_entries,
                     "cpuManagerPolicy", &KubeletConfig::cpu_policy},
                    state, kubelet, verdict);
  if (state.sources.ok(Source::kTopology)) {
    validate_cpu_settings(state, kubelet, verdict);
    if (is_loaded && ledger.pins()) {
      validate_pools(state, kubelet, verdict);
    }
  } else {
    verdict.doubts.push_back(state.sources[Source::kTopology].detail);
  }
  discount_if_removed(state, kubelet, verdict);
  return verdict;
}

}  // namespace cpuwarden
