#include "agent/findings/finding.h"
#include "agent/node/derive/ledgers/ledger_table.h"

namespace cpuwarden {
namespace {

// A set is for the whole pod, and each of its containers gets all of it.
void add_pinned_pod(const Pod& pod, const KoordinatorPod& own, LedgerClaims& result) {
  CpuClaim claim{.pod_uid = pod.uid, .cpus = own.cpus, .lends_to_batch = !own.excludes_batch};
  result.claims.push_back(claim);
  for (const Container& container : pod.containers) {
    claim.container = container.name;
    result.claims.push_back(claim);
  }
}

// koordlet sets a batch pod's quota from its batch-cpu, and lifts that of a pod that it pins.
KeeperPractice practice_for(const KoordinatorPod& own, const Pod* pod) {
  return {
      .decides_pinning = pod != nullptr && pod->annotations.contains(kKoordinatorCpusAnnotation),
      .sets_quota = own.has_batch_quota || !own.cpus.empty(),
      .may_raise_quota = own.may_burst,
      .ignored_annotation = kKoordinatorCpusAnnotation,
      .ignored_because = own.ignored_because};
}

// koordlet keeps other pods to pools that depend on their class, their NUMA nodes and the load.
// Under the kubelet's static policy it leaves pods without a class alone.
LedgerClaims koordinator_claims(const Snapshot& snapshot) {
  const bool is_installed = !snapshot.koordinator_ledger.empty();
  LedgerClaims result{
      .quota_keeper = snapshot.sources.ok(Source::kKoordinatorCpu) ? "koordlet" : "",
      .quota_divisor = snapshot.objects.node ? snapshot.objects.node->cpu_normalization : 1,
      .has_been_read = is_installed,
      .pins = is_installed,
      .shared_leeway = snapshot.cpu_ledger.pins() ? Leeway::kNone : Leeway::kOffExclusive,
      .has_pools = is_installed,
      .may_lag = is_installed};
  for (const auto& [uid, own] : snapshot.koordinator_ledger) {
    const Pod* pod = find_in(snapshot.objects.pods, uid);
    // A tenant can write the annotation itself. Until koordlet has acted on it, it takes no CPU
    // from other pods. Nor does it as a rival of the kubelet's claim.
    const bool is_rival = !own.cpus.empty() && snapshot.cpu_ledger.pods.contains(uid);
    if (pod != nullptr && (own.has_had_cpus || is_rival)) {
      add_pinned_pod(*pod, own, result);
    } else if (own.is_in_pool) {
      result.claims.push_back({.pod_uid = uid,
                               .cpus = own.cpus,
                               .is_exclusive = false,
                               .leeway = own.cpus.empty() ? Leeway::kOffExclusive : Leeway::kNone});
    }
    if (own.is_batch) {
      result.batch_pods.insert(uid);
    }
    result.practices[uid] = practice_for(own, pod);
  }
  return result;
}

}  // namespace

ClaimLedger koordinator_cpu_ledger() {
  return {name_of(Source::kKoordinatorCpu),
          Source::kKoordinatorCpu,
          koordinator_claims,
          {.keeper = "Koordinator",
           .record = "Koordinator's annotation",
           .for_a_leak = "reschedule-with-koordinator",
           .for_a_conflict = "reschedule-with-koordinator",
           .for_a_drift = "check-koordlet"},
          /*needs_kubelet=*/false,
          /*confines_to_pin=*/true};
}

}  // namespace cpuwarden
