#include "agent/findings/finding.h"
#include "agent/node/derive/ledgers/neighbour_claims.h"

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

// koordlet keeps other pods to pools that depend on their class, their NUMA nodes and the load.
// Under the kubelet's static policy it leaves pods without a class alone.
LedgerClaims koordinator_claims(const Snapshot& snapshot) {
  const bool is_installed = !snapshot.koordinator_ledger.empty();
  LedgerClaims result{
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
  }
  return result;
}

}  // namespace

ClaimLedger koordinator_cpu_ledger() {
  return {
      kKoordinatorCpuLedger,
      Source::kKoordinatorCpu,
      koordinator_claims,
      {.keeper = "Koordinator",
       .record = "Koordinator's annotation",
       .leak_advice = "Delete the pod; its CPUs go with its annotation.",
       .conflict_advice = "The pod does not have them to itself. Delete one of the pods, so that "
                          "it is scheduled afresh. If that recurs, restart koord-scheduler.",
       .drift_advice =
           "Check that koordlet runs on this node with its CPUSetAllocator hook, and that the "
           "kubelet's CPU policy is none. koordlet then sets the cpuset again."}};
}

}  // namespace cpuwarden
