#include "agent/findings/finding.h"
#include "agent/node/derive/ledgers/neighbour_claims.h"

namespace cpuwarden {
namespace {

// A set is for the whole pod, and each of its containers gets all of it.
void add_pinned_pod(const Pod& pod, const KoordinatorPod& own, LedgerClaims& result) {
  CpuClaim claim{.pod_uid = pod.uid,
                 .cpus = own.cpus.value_or(CpuSet{}),
                 .lends_to_batch = !own.excludes_batch};
  result.claims.push_back(claim);
  for (const Container& container : pod.containers) {
    claim.container = container.name;
    result.claims.push_back(claim);
  }
  result.pins = true;
}

// koordlet keeps other pods to pools that depend on their class, their NUMA nodes and the load.
// Under the kubelet's static policy it leaves pods without a class alone.
LedgerClaims koordinator_claims(const Snapshot& snapshot) {
  LedgerClaims result{
      .has_been_read = !snapshot.koordinator_ledger.empty(),
      .shared_leeway = snapshot.cpu_ledger.pins() ? Leeway::kNone : Leeway::kOffExclusive};
  for (const auto& [uid, own] : snapshot.koordinator_ledger) {
    const Pod* pod = find_in(snapshot.objects.pods, uid);
    if (pod != nullptr && own.cpus && !own.cpus->empty()) {
      add_pinned_pod(*pod, own, result);
    } else if (!own.cpus || own.is_in_pool) {
      result.claims.push_back({.pod_uid = uid,
                               .is_exclusive = false,
                               .leeway = own.cpus ? Leeway::kOffExclusive : Leeway::kAny});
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
