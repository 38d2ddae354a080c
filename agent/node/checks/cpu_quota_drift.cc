#include <algorithm>
#include <optional>

#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"

namespace cpuwarden {
namespace {

constexpr std::int64_t kLeastQuotaMicros = 1000;
constexpr std::int64_t kSystemdStepMillis = 10;
constexpr const char* kQuotaAdvice =
    "The kubelet sets a quota once and never reads it back. Restart the pod, and find what "
    "rewrites its cgroup.";

// A limit of zero stands for none.
bool enforces(const CfsQuota& quota, Quantity limit) {
  if (limit.is_zero() || quota.is_unlimited()) {
    return limit.is_zero() == quota.is_unlimited();
  }
  const auto micros = [&](std::int64_t millis) {
    return std::max<__int128_t>(kLeastQuotaMicros, __int128_t{millis} * quota.period_us / 1000);
  };
  const std::int64_t exact = std::min<std::int64_t>(limit.millis(), std::int64_t{1} << 40U);
  const std::int64_t by_systemd =
      (exact + kSystemdStepMillis - 1) / kSystemdStepMillis * kSystemdStepMillis;
  return quota.quota_us >= micros(exact) && quota.quota_us <= micros(by_systemd);
}

// koordlet's CPU burst raises a quota for a while, and never lowers or lifts it.
bool is_bursting(const std::optional<CfsQuota>& quota, Quantity limit, const std::string& uid,
                 const NeighbourState& neighbours) {
  const KoordinatorPod* pod = find_in(neighbours.koordinator_ledger, uid);
  return pod != nullptr && pod->may_burst && quota && !quota->is_unlimited() && !limit.is_zero() &&
         __int128_t{quota->quota_us} * 1000 > __int128_t{limit.millis()} * quota->period_us;
}

// The first of `allowed` is the one to report as expected.
std::optional<Finding> compare(const std::optional<CfsQuota>& quota,
                               const std::vector<Quantity>& allowed, const std::string& whose) {
  if (!quota ||
      std::ranges::any_of(allowed, [&](Quantity limit) { return enforces(*quota, limit); })) {
    return std::nullopt;
  }
  const std::string expected = allowed.front().is_zero() ? "max" : allowed.front().decimal();
  return Finding{.resource = "cpu",
                 .expected = expected,
                 .actual = quota->str(),
                 .message = fmt::format("{} has a CFS quota of {}, but its CPU limit makes it {}",
                                        whose, quota->str(), expected),
                 .advice = kQuotaAdvice};
}

const Pod* spec_to_check(const std::string& uid, const PodCgroup& cgroup, const PodState& state,
                         const KubeletState& kubelet) {
  const Pod* pod = pod_spec(state, uid);
  const bool judged = pod != nullptr && kubelet.kubelet_config.cfs_quota.is(true) &&
                      cgroup.has_tasks && !cgroup.kata && !pod->resizing && !pod->deleting &&
                      !pod->has_quota_from_others();
  return judged ? pod : nullptr;
}

std::vector<Quantity> allowed_for_pod(const Pod& pod, bool has_exclusive_cpus) {
  const auto is_unlimited = [&](bool init) {
    return std::ranges::any_of(pod.containers, [&](const Container& container) {
      return (container.role == ContainerRole::kInit) == init &&
             value_in(container.limits, "cpu").is_zero();
    });
  };
  const Quantity limit = value_in(pod.scheduled_limits(), "cpu") + value_in(pod.overhead, "cpu");
  if (pod.pod_limits.contains("cpu")) {
    return has_exclusive_cpus ? std::vector{limit, Quantity{}} : std::vector{limit};
  }
  if (is_unlimited(false)) {
    return {Quantity{}};
  }
  // Releases differ on an unlimited init container, and from 1.33 exclusive CPUs lift the quota.
  return is_unlimited(true) || has_exclusive_cpus ? std::vector{limit, Quantity{}}
                                                  : std::vector{limit};
}

}  // namespace

Findings check_cpu_quota_drift(const CpuState& state, const KubeletState& kubelet,
                               const NeighbourState& neighbours) {
  Findings findings;
  const PodCgroup* current = nullptr;
  const Pod* pod = nullptr;
  std::map<std::string_view, const Container*> by_name;
  for (const RunningContainer& running : running_containers(state)) {
    if (std::exchange(current, &running.pod) != &running.pod) {
      pod = spec_to_check(running.pod_uid, running.pod, state, kubelet);
      by_name = pod != nullptr ? pod->containers_by_name() : decltype(by_name)();
    }
    const Container* container = value_in(by_name, running.name);
    if (pod == nullptr || container == nullptr ||
        !pod->crio_annotation(kQuotaAnnotation, running.name).empty()) {
      continue;
    }
    std::vector allowed = {value_in(container->limits, "cpu")};
    if (allowed.front().is_zero()) {
      allowed.push_back(value_in(pod->pod_limits, "cpu"));
    }
    if (state.claims.entry(running.pod_uid, running.name) != nullptr) {
      allowed.emplace_back();
    }
    const auto& quota = running.cgroup.details.quota;
    if (auto finding = compare(quota, allowed, running.describe(state.names));
        finding && !is_bursting(quota, allowed.front(), running.pod_uid, neighbours)) {
      finding->writer = state.writes.to_container("", running.id, Setting::kQuota);
      findings.push_back(running.as_subject_of(*finding, state.names));
    }
  }
  for (const auto& [uid, cgroup] : state.cgroups) {
    pod = spec_to_check(uid, cgroup, state, kubelet);
    // CRI-O lifts the pod's quota along with that of any one container.
    if (pod == nullptr || pod->has_annotation_under(kQuotaAnnotation)) {
      continue;
    }
    const std::vector allowed = allowed_for_pod(*pod, state.claims.pods.contains(uid));
    if (auto finding =
            compare(cgroup.details.quota, allowed, "The cgroup of pod " + pod->name.str());
        finding && !is_bursting(cgroup.details.quota, allowed.front(), uid, neighbours)) {
      finding->subject = uid;
      finding->writer = state.writes.to_container(uid, "", Setting::kQuota);
      finding->name_pod(uid, state.names);
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace cpuwarden
