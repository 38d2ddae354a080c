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

}  // namespace cpuwarden
