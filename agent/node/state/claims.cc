#include "agent/node/state/claims.h"

#include "agent/base/lookup.h"

namespace cpuwarden {

CpuSet PodCpus::all() const {
  CpuSet cpus = pod_level;
  for (const auto& [name, held] : containers) {
    cpus |= held;
  }
  return cpus;
}

CpuSet CpuClaims::assigned() const { return all_cpus_of(pods); }

const CpuSet* CpuClaims::entry(const std::string& pod_uid, const std::string& container) const {
  const PodClaims* pod = find_in(pods, pod_uid);
  return pod != nullptr ? find_in(pod->containers, container) : nullptr;
}

std::string_view CpuClaims::ledger_of(const std::string& pod_uid) const {
  const PodClaims* pod = find_in(pods, pod_uid);
  return pod != nullptr ? pod->ledger : shared_ledger;
}

Confinement CpuClaims::confinement_of(const std::string& pod_uid,
                                      const std::string& container) const {
  const Confinement* own = nullptr;
  if (!confinements.empty()) {
    own = find_in(confinements, std::pair(pod_uid, container));
    own = own != nullptr ? own : find_in(confinements, std::pair(pod_uid, std::string()));
  }
  const std::string_view ledger = ledger_of(pod_uid);
  if (const CpuSet* pinned = entry(pod_uid, container)) {
    const bool applies = own != nullptr && own->ledger == ledger;
    return {ledger, *pinned, applies ? own->leeway : Leeway::kNone};
  }
  if (rivals.contains(pod_uid)) {
    return {ledger, shared, Leeway::kOffExclusive};
  }
  if (own != nullptr) {
    return {own->ledger, own->cpus.empty() ? shared : own->cpus, own->leeway};
  }
  return {shared_ledger, shared, shared_leeway};
}

bool CpuClaims::lets_in(int cpu, const std::string& owner, const std::string& guest) const {
  const PodClaims* held = find_in(pods, owner);
  return unenforced.contains(cpu) ||
         (held != nullptr && held->lends_to_batch && batch_pods.contains(guest));
}

}  // namespace cpuwarden
