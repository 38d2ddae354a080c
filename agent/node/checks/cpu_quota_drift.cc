#include <algorithm>
#include <optional>

#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/cpu_quota.h"

namespace cpuwarden {
namespace {

constexpr std::int64_t kSystemdStepMillis = 10;
constexpr const char* kQuotaAdvice =
    "The kubelet sets a quota once and never reads it back. Run `cpuwarden fix` with this "
    "finding's id, or delete the pod. Then find what rewrites its cgroup.";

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
    const std::vector allowed = allowed_cpu_limits(
        *pod, *container, state.claims.entry(running.pod_uid, running.name) != nullptr);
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
    const std::vector allowed = allowed_cpu_limits(*pod, state.claims.pods.contains(uid));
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
