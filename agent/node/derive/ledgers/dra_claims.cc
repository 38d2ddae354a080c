#include <algorithm>

#include "agent/findings/finding.h"
#include "agent/node/derive/ledgers/ledger_table.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

bool is_confined_to(const CpuSet& cpus, const ContainerCgroup& container) {
  return container.has_tasks && container.cpus && !container.cpus->empty() &&
         cpus.covers(*container.cpus);
}

// Empty if the claim has no pod. The driver lets only one container use a claim, however many pods
// name it, and a pod may still run on one that the kubelet has forgotten.
std::string holder_of_claim(const PreparedClaim& claim, const CpuSet& cpus, const PodState& state) {
  if (claim.pod_uids.size() == 1) {
    return *claim.pod_uids.begin();
  }
  for (const auto& [uid, pod] : state.cgroups) {
    if ((claim.pod_uids.empty() || claim.pod_uids.contains(uid)) &&
        std::ranges::any_of(pod.containers, [&](const auto& entry) {
          return is_confined_to(cpus, entry.second);
        })) {
      return uid;
    }
  }
  const auto known = std::ranges::find_if(
      claim.pod_uids, [&](const std::string& uid) { return state.cgroups.contains(uid); });
  if (known != claim.pod_uids.end()) {
    return *known;
  }
  return claim.pod_uids.empty() ? "" : *claim.pod_uids.begin();
}

std::vector<std::string> users_by_spec(const PreparedClaim& claim, const Pod& pod) {
  std::vector<std::string> names;
  for (const Container& container : pod.containers) {
    if (std::ranges::count(container.claims, claim.name) > 0) {
      names.push_back(container.name);
    }
  }
  return names;
}

// No file names a claim's container. One that runs on the claim and on nothing but the pod's claims
// is it, and so is the pod's only container if it reaches the claim at all.
std::vector<std::string> users_by_cpuset(const CpuSet& claimed, const CpuSet& all_of_pod,
                                         const PodCgroup& pod, const Names& known) {
  const auto is_named = [&](const auto& entry) {
    return entry.second.has_tasks && !known.container(entry.first).empty();
  };
  const bool has_one = std::ranges::count_if(pod.containers, is_named) == 1;
  std::vector<std::string> names;
  for (const auto& entry : pod.containers) {
    if (is_named(entry) && entry.second.cpus.value_or(CpuSet{}).intersects(claimed) &&
        (has_one || is_confined_to(all_of_pod, entry.second))) {
      names.push_back(known.container(entry.first));
    }
  }
  return names;
}

// The driver does not widen running containers when a claim ends, and it has reserved CPUs of its
// own.
LedgerClaims dra_claims(const Snapshot& snapshot) {
  const DraCpuLedger& ledger = snapshot.dra_ledger;
  LedgerClaims result{
      .has_been_read = !ledger.claims.empty(),
      .pins = !ledger.claims.empty(),
      .shared_leeway = Leeway::kOffExclusive,
      .has_pools = !ledger.claims.empty(),
      .allows_writes = ledger.claims.empty() || snapshot.dra_checkpoint.checksum != Checksum::kBad,
      .age = ledger.age};
  std::map<std::string, std::string> holders;
  std::map<std::string, CpuSet> by_pod;
  for (const auto& [id, cpus] : ledger.claims) {
    holders[id] = holder_of_claim(value_in(snapshot.dra_checkpoint.cpu_claims, id), cpus, snapshot);
    by_pod[holders[id]] |= cpus;
  }
  for (const auto& [id, cpus] : ledger.claims) {
    const std::string& uid = holders[id];
    const Pod* pod = find_in(snapshot.objects.pods, uid);
    const PodCgroup* cgroup = find_in(snapshot.cgroups, uid);
    std::vector<std::string> users;
    if (pod != nullptr) {
      users = users_by_spec(value_in(snapshot.dra_checkpoint.cpu_claims, id), *pod);
    }
    if (users.empty() && cgroup != nullptr) {
      users = users_by_cpuset(cpus, by_pod[uid], *cgroup, snapshot.names);
    }
    // The driver narrows the shared containers only once the claim's own is created.
    const auto runs = [&](const std::string& name) { return is_running(snapshot, uid, name); };
    if (users.empty() ? !runs("") : std::ranges::none_of(users, runs)) {
      result.unenforced |= cpus;
    }
    if (users.empty()) {
      result.claims.push_back(
          {.pod_uid = uid.empty() ? id : uid, .cpus = cpus, .has_no_pod = uid.empty()});
    }
    for (const std::string& container : users) {
      result.claims.push_back({.pod_uid = uid, .container = container, .cpus = cpus});
    }
  }
  return result;
}

}  // namespace

ClaimLedger dra_cpu_ledger() {
  return {name_of(Source::kDraCpu),
          Source::kDraCpu,
          dra_claims,
          {.keeper = "the DRA driver",
           .record = "the DRA driver's CDI files",
           .for_a_leak = "unprepare-claim",
           .for_a_conflict = "restart-dra-driver",
           .for_a_drift = "connect-dra-driver"}};
}

}  // namespace cpuwarden
