#include "agent/node/derive/admission/cpu_manager.h"

#include <algorithm>
#include <bit>

#include "agent/base/lookup.h"

namespace cpuwarden {

CpuManager::CpuManager(const CpuPlaces& machine, const CpuSet& free, const CpuSet& reserved,
                       bool whole_cores_only)
    : machine_(&machine),
      by_node_(cpus_by(&CpuPlace::numa_node, machine)),
      whole_cores_only_(whole_cores_only) {
  const std::map<int, CpuSet> cores = cpus_by(&CpuPlace::core, machine);
  for (const auto& [id, threads] : cores) {
    threads_per_core_ = static_cast<int>(machine.size() / cores.size());
    has_equal_cores_ = has_equal_cores_ && threads.size() == threads_per_core_;
    reserved_cores_ |= threads.intersects(reserved) ? threads : CpuSet{};
    all_ |= threads;
  }
  free_ = free & all_;
}

// The preferred sets are as narrow as they could be on an empty machine, reserved CPUs included.
TopologyHints CpuManager::hints(int count) const {
  TopologyHints hints;
  int narrowest = std::popcount(nodes());
  for (const NumaMask mask : subsets_of(nodes())) {
    const CpuSet cpus = cpus_on(mask);
    narrowest = cpus.size() >= count ? std::min(narrowest, std::popcount(mask)) : narrowest;
    if (cpus.covers(reusable_) && available_on(mask) >= count) {
      hints.push_back({mask, std::popcount(mask) == narrowest});
    }
  }
  return hints;
}

std::optional<Rejection> CpuManager::check_whole_cores(int count, bool counts_free_ones) const {
  if (whole_cores_only_ && count % threads_per_core_ != 0) {
    return Rejection{kSmtAlignmentError,
                     fmt::format("full-pcpus-only takes only multiples of {}, a core's threads",
                                 threads_per_core_)};
  }
  // Here the kubelet does not count the CPUs that it could reuse.
  if (const int whole = (free_ - reserved_cores_).size();
      whole_cores_only_ && counts_free_ones && count > whole) {
    return Rejection{
        kSmtAlignmentError,
        fmt::format("full-pcpus-only finds {} free on cores that have no reserved thread", whole)};
  }
  return std::nullopt;
}

Allocated<CpuSet> CpuManager::allocate(int count, ContainerRole role, NumaMask affinity) {
  if (const auto rejection = check_whole_cores(count, /*counts_free_ones=*/true)) {
    return std::unexpected(*rejection);
  }
  const CpuSet available = free_ | reusable_;
  if (count > available.size()) {
    return std::unexpected(
        Rejection{kUnexpectedAdmissionError, "the node has too few CPUs left to pin"});
  }
  const CpuSet aligned = available & cpus_on(affinity);
  CpuSet taken = take_packed(*machine_, aligned, std::min(count, aligned.size()));
  taken |= take_packed(*machine_, available - taken, count - taken.size());
  free_ -= taken;
  reusable_ = role == ContainerRole::kInit ? reusable_ | taken : reusable_ - taken;
  return taken;
}

NumaMask CpuManager::nodes_of(const CpuSet& cpus) const {
  NumaMask mask = 0;
  for (const auto& [node, its_cpus] : by_node_) {
    mask |= its_cpus.intersects(cpus) ? mask_of({node}) : 0;
  }
  return mask;
}

int CpuManager::available_on(NumaMask mask) const {
  return ((free_ | reusable_) & cpus_on(mask)).size();
}

CpuSet CpuManager::cpus_on(NumaMask mask) const {
  CpuSet cpus;
  for (const int node : nodes_in(mask)) {
    cpus |= value_in(by_node_, node);
  }
  return cpus;
}

}  // namespace cpuwarden
