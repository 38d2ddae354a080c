#include "agent/node/derive/ledgers/kubelet_claims.h"

#include "agent/findings/finding.h"
#include "agent/node/derive/admission/cpu_packing.h"

namespace cpuwarden {
namespace {

LedgerClaims kubelet_claims(const Snapshot& snapshot) {
  const CpuLedger& ledger = snapshot.cpu_ledger;
  // Another ledger may be readable while this one is not mounted.
  const bool may_be_hidden = snapshot.sources[Source::kKubeletCpu].state == SourceState::kAbsent &&
                             !snapshot.kubelet_config.cpu_policy.is("none");
  LedgerClaims result{.claims = {{.cpus = ledger.default_set, .is_exclusive = false}},
                      .has_been_read = !ledger.policy.empty(),
                      .pins = ledger.pins(),
                      .allows_writes = allows_writes(ledger.checksum) && !may_be_hidden,
                      .age = ledger.age};
  for (const auto& [uid, pod] : ledger.pods) {
    result.claims.push_back({.pod_uid = uid, .cpus = pod.pod_level});
    for (const auto& [container, cpus] : pod.containers) {
      result.claims.push_back({.pod_uid = uid, .container = container, .cpus = cpus});
    }
  }
  return result;
}

}  // namespace

ClaimLedger kubelet_ledger() {
  return {kKubeletCpuLedger,
          Source::kKubeletCpu,
          kubelet_claims,
          {.keeper = "the kubelet", .record = "the kubelet's checkpoint"}};
}

Known<CpuSet> kubelet_reserved_cpus(const Snapshot& snapshot) {
  const KubeletConfig& config = snapshot.kubelet_config;
  const CpuLedger& ledger = snapshot.cpu_ledger;
  if (!snapshot.sources.ok(Source::kKubeletConfig)) {
    return Known<CpuSet>::unknown(snapshot.sources[Source::kKubeletConfig].detail);
  }
  if (!ledger.pins()) {
    return config.reserved_cpus;
  }
  // The static policy always reserves CPUs, and never assigns them. So a set that its ledger
  // contradicts is not the one that the kubelet runs with.
  Known<CpuSet> reserved = static_reservation(config, snapshot.topology);
  const CpuSet cpus = reserved.value_or({});
  const bool is_left_out = config.reserved_cpus.is({}) && config.strict_reservation.is(true);
  if (reserved.is({}) || cpus.intersects(ledger.assigned()) ||
      (is_left_out && cpus.intersects(ledger.default_set))) {
    return Known<CpuSet>::unknown(
        "the kubelet's checkpoint contradicts its config; see `cpuwarden preflight`, or pass "
        "--reserved-cpus");
  }
  return reserved;
}

}  // namespace cpuwarden
