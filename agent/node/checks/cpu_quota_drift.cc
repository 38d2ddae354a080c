#include <algorithm>
#include <cmath>
#include <optional>

#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/cpu_quota.h"
#include "agent/node/derive/crio.h"

namespace cpuwarden {
namespace {

constexpr std::int64_t kSystemdStepMillis = 10;

// A limit of zero stands for none.
bool enforces(const CfsQuota& quota, Quantity limit) {
  if (limit.is_zero() || quota.is_unlimited()) {
    return limit.is_zero() == quota.is_unlimited();
  }
  const std::int64_t exact = std::min<std::int64_t>(limit.millis(), std::int64_t{1} << 40U);
  const std::int64_t by_systemd =
      (exact + kSystemdStepMillis - 1) / kSystemdStepMillis * kSystemdStepMillis;
  return quota.quota_us >= quota_for(exact, quota.period_us) &&
         quota.quota_us <= quota_for(by_systemd, quota.period_us);
}

bool is_bursting(const std::optional<CfsQuota>& quota, Quantity limit, const std::string& uid,
                 const CpuState& state) {
  return value_in(state.claims.practices, uid).may_raise_quota && quota && !quota->is_unlimited() &&
         !limit.is_zero() &&
         __int128_t{quota->quota_us} * 1000 > __int128_t{limit.millis()} * quota->period_us;
}

// The first of `allowed` is the one to report as expected.
std::optional<Finding> compare(const std::optional<CfsQuota>& quota,
                               const std::vector<Quantity>& allowed, const std::string& whose) {
  if (!quota || allowed.empty() ||
      std::ranges::any_of(allowed, [&](Quantity limit) { return enforces(*quota, limit); })) {
    return std::nullopt;
  }
  const std::string expected = allowed.front().is_zero() ? "max" : allowed.front().decimal();
  const auto [has, wants] =
      in_one_unit(Quantity::parse(quota->str()).value_or(Quantity{}), allowed.front(), false);
  return Finding{.resource = "cpu",
                 .expected = expected,
                 .actual = quota->str(),
                 .message = fmt::format("{} has a CFS quota of {}, but its spec makes it {}", whose,
                                        quota->is_unlimited() ? "max" : has,
                                        allowed.front().is_zero() ? expected : wants)};
}

// Adds the limit as a keeper may have divided it, rounded either way.
std::vector<Quantity> with_divided(std::vector<Quantity> allowed, const CpuState& state) {
  const double ratio = state.claims.quota_divisor;
  if (ratio > 1 && !allowed.front().is_zero()) {
    const Quantity scaled = Quantity::from_millis(
        std::llround(std::floor(static_cast<double>(allowed.front().millis()) / ratio)));
    allowed.insert(allowed.end(),
                   {std::max(scaled, Quantity::from_millis(1)), scaled + Quantity::from_millis(1)});
  }
  return allowed;
}

// CRI-O goes by a container's shape, so it may lift the quota of one that the kubelet does not pin.
bool crio_may_lift_quota(const Pod& pod, const Container& container, const PodState& state) {
  return pod.guaranteed && !pod.crio_annotation(kQuotaAnnotation, container.name).empty() &&
         value_in(container.limits, "cpu").millis() % 1000 == 0 &&
         value_in(state.cgroups.at(pod.uid).containers, container.id).is_crios();
}

// Empty if the container's quota can't be judged.
std::vector<Quantity> allowed_for_container(const Pod& pod, const Container& container,
                                            const CpuState& state) {
  const auto under_crio = crio_container(state, pod.uid, container.name);
  if (under_crio && under_crio->disables(kQuotaAnnotation)) {
    return {Quantity{}};
  }
  if (under_crio && under_crio->has_shared_cpus()) {
    return {};  // CRI-O raises it by the number of its shared CPUs
  }
  const bool may_have_none = has_cpus_to_itself(state, pod.uid, container.name) ||
                             crio_may_lift_quota(pod, container, state);
  return with_divided(allowed_cpu_limits(pod, container, may_have_none), state);
}

// CRI-O lifts or raises the pod's quota along with that of any one container.
std::vector<Quantity> allowed_for_pod(const Pod& pod, const CpuState& state) {
  const std::vector<CrioContainer> under_crio = crio_containers(state, pod.uid);
  if (std::ranges::any_of(
          under_crio, [](const CrioContainer& one) { return one.disables(kQuotaAnnotation); })) {
    return {Quantity{}};
  }
  if (std::ranges::any_of(under_crio, &CrioContainer::has_shared_cpus)) {
    return {};
  }
  const bool may_have_none = state.claims.pods.contains(pod.uid) ||
                             std::ranges::any_of(pod.containers, [&](const Container& container) {
                               return crio_may_lift_quota(pod, container, state);
                             });
  return with_divided(allowed_cpu_limits(pod, may_have_none), state);
}

const Pod* spec_to_check(const std::string& uid, const CpuState& state,
                         const KubeletState& kubelet) {
  return kubelet.kubelet_config.cfs_quota.is(true) ? pod_with_kubelets_cgroups(uid, state, kubelet)
                                                   : nullptr;
}

}  // namespace

Findings check_cpu_quota_drift(const CpuState& state, const KubeletState& kubelet) {
  Findings findings;
  const PodCgroup* current = nullptr;
  const Pod* pod = nullptr;
  std::map<std::string_view, const Container*> by_name;
  for (const RunningContainer& running : running_containers(state)) {
    if (std::exchange(current, &running.pod) != &running.pod) {
      pod = spec_to_check(running.pod_uid, state, kubelet);
      by_name = pod != nullptr ? pod->containers_by_name() : decltype(by_name)();
    }
    const Container* container = value_in(by_name, running.name);
    if (pod == nullptr || container == nullptr) {
      continue;
    }
    const std::vector allowed = allowed_for_container(*pod, *container, state);
    const auto& quota = running.cgroup.details.quota;
    if (auto finding = compare(quota, allowed, running.describe(state.names));
        finding && !is_bursting(quota, allowed.front(), running.pod_uid, state)) {
      finding->writer = state.writes.to_container("", running.id, Setting::kQuota);
      findings.push_back(running.as_subject_of(*finding, state.names));
    }
  }
  for (const auto& [uid, cgroup] : state.cgroups) {
    pod = spec_to_check(uid, state, kubelet);
    if (pod == nullptr) {
      continue;
    }
    const std::vector allowed = allowed_for_pod(*pod, state);
    if (auto finding =
            compare(cgroup.details->quota, allowed, "The cgroup of pod " + pod->name.str());
        finding && !is_bursting(cgroup.details->quota, allowed.front(), uid, state)) {
      finding->subject = uid;
      finding->writer = state.writes.to_container(uid, "", Setting::kQuota);
      finding->name_pod(uid, state.names);
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace cpuwarden
