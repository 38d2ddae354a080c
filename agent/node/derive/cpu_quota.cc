#include "agent/node/derive/cpu_quota.h"

#include <algorithm>

#include "agent/base/lookup.h"

namespace cpuwarden {

bool has_cpus_to_itself(const CpuState& state, const std::string& pod_uid,
                        const std::string& container) {
  const CpuSet* cpus = state.claims.entry(pod_uid, container);
  if (cpus == nullptr || state.claims.pods.at(pod_uid).pod_level.empty()) {
    return cpus != nullptr;
  }
  const Pod* pod = pod_spec(state, pod_uid);
  const Container* spec = pod != nullptr ? pod->container(container) : nullptr;
  const Quantity all = Quantity::from_units(cpus->size());
  return spec != nullptr && value_in(spec->requests, "cpu") == all &&
         value_in(spec->limits, "cpu") == all;
}

// A node agent goes by a batch pod's batch-cpu, and CRI-O by a management pod's annotation.
const Pod* pod_with_kubelets_cgroups(const std::string& uid, const CpuState& state,
                                     const KubeletState& kubelet) {
  const Pod* pod = pod_spec(state, uid);
  const PodCgroup* cgroup = find_in(state.cgroups, uid);
  if (pod == nullptr || cgroup == nullptr || !cgroup->has_tasks || pod->resizing || pod->deleting) {
    return nullptr;
  }
  const bool is_set_by_others =
      pod->kata || cgroup->kata || may_be_a_management_pod(*pod, kubelet.kubelet_config) ||
      value_in(state.claims.practices, uid).sets_quota ||
      std::ranges::any_of(pod->containers, [](const Container& container) {
        return container.requests.contains("kubernetes.io/batch-cpu");
      });
  return is_set_by_others ? nullptr : pod;
}

std::vector<Quantity> allowed_cpu_limits(const Pod& pod, bool may_be_lifted) {
  const auto is_unlimited = [&](bool init) {
    return std::ranges::any_of(pod.containers, [&](const Container& container) {
      return (container.role == ContainerRole::kInit) == init &&
             value_in(container.limits, "cpu").is_zero();
    });
  };
  const Quantity limit = value_in(pod.scheduled_limits(), "cpu") + value_in(pod.overhead, "cpu");
  if (pod.pod_limits.contains("cpu")) {
    return may_be_lifted ? std::vector{limit, Quantity{}} : std::vector{limit};
  }
  if (is_unlimited(false)) {
    return {Quantity{}};
  }
  // Releases differ on an unlimited init container, and from 1.33 exclusive CPUs lift the quota.
  return is_unlimited(true) || may_be_lifted ? std::vector{limit, Quantity{}} : std::vector{limit};
}

std::vector<Quantity> allowed_cpu_limits(const Pod& pod, const Container& container,
                                         bool may_be_lifted) {
  std::vector allowed = {value_in(container.limits, "cpu")};
  if (allowed.front().is_zero()) {
    allowed.push_back(value_in(pod.pod_limits, "cpu"));
  }
  if (may_be_lifted) {
    allowed.emplace_back();
  }
  return allowed;
}

std::int64_t quota_for(std::int64_t limit_millis, std::int64_t period_us) {
  constexpr std::int64_t kLeast = 1000;
  constexpr std::int64_t kMost = std::int64_t{1} << 62U;
  return static_cast<std::int64_t>(
      std::clamp<__int128_t>(__int128_t{limit_millis} * period_us / 1000, kLeast, kMost));
}

}  // namespace cpuwarden
