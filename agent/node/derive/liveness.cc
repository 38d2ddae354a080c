#include "agent/node/derive/liveness.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

constexpr Duration kAdmissionWait = 2min;
// After a reboot the checkpoint is the old one, and its pods come back one by one.
constexpr Duration kBootWait = 10min;

Liveness by_cgroup_alone(const PodState& state, const std::string& pod_uid) {
  if (state.cgroups.contains(pod_uid)) {
    return Liveness::kAlive;
  }
  if (was_seen_to_go(state, pod_uid)) {
    return Liveness::kDead;
  }
  const PodLifetime past = value_in(state.lifetimes.pods, pod_uid);
  if (awaits_cgroup(state, pod_uid)) {
    return past.listed_before_start ? Liveness::kUnknown : Liveness::kAlive;
  }
  if (just_booted(state)) {
    return Liveness::kUnknown;
  }
  const Instant now = state.now.monotonic;
  return now - past.missing_since.value_or(now) >= state.effective_grace ? Liveness::kDead
                                                                         : Liveness::kMissing;
}

// The kubelet's watch may be ahead of ours, and it makes the cgroup before any task runs there.
bool is_ahead_of_api(const PodState& state, const std::string& pod_uid) {
  const PodLifetime* past = find_in(state.lifetimes.pods, pod_uid);
  return state.settings.waits() && past != nullptr && past->had_cgroup && !past->was_in_api &&
         !past->listed_before_start && past->listed_at &&
         state.now.monotonic - *past->listed_at < kAdmissionWait;
}

Liveness with_the_api(const PodState& state, const std::string& pod_uid) {
  const Pod* pod = pod_spec(state, pod_uid);
  const PodCgroup* cgroup = find_in(state.cgroups, pod_uid);
  if ((pod != nullptr && pod->phase != PodPhase::kFinished) ||
      (cgroup != nullptr && cgroup->has_tasks)) {
    return Liveness::kAlive;
  }
  if (pod == nullptr && is_static_uid(pod_uid)) {
    return cgroup != nullptr ? Liveness::kUnknown : by_cgroup_alone(state, pod_uid);
  }
  return awaits_cgroup(state, pod_uid) || is_ahead_of_api(state, pod_uid)
             ? by_cgroup_alone(state, pod_uid)
             : Liveness::kDead;
}

}  // namespace

bool just_booted(const AuditContext& state) {
  return state.settings.grace > Duration::zero() && state.host.uptime &&
         *state.host.uptime < kBootWait;
}

bool awaits_cgroup(const PodState& state, const std::string& pod_uid) {
  const PodLifetime* past = find_in(state.lifetimes.pods, pod_uid);
  if (!state.settings.waits() || past == nullptr) {
    return false;
  }
  const bool api_decides =
      state.sources.ok(Source::kPods) &&
      (past->was_in_api || (past->listed_before_start && !is_static_uid(pod_uid)));
  return !api_decides && !past->had_cgroup && !past->gone_at && past->listed_at &&
         state.now.monotonic - *past->listed_at < kAdmissionWait;
}

bool is_running(const PodState& state, const std::string& pod_uid, const std::string& container) {
  const PodCgroup* pod = find_in(state.cgroups, pod_uid);
  return pod != nullptr && std::ranges::any_of(pod->containers, [&](const auto& entry) {
           const std::string name =
               entry.second.has_tasks ? state.names.container(entry.first) : "";
           return !name.empty() && (container.empty() || name == container);
         });
}

bool was_seen_to_go(const PodState& state, const std::string& pod_uid) {
  const PodLifetime* past = find_in(state.lifetimes.pods, pod_uid);
  return past != nullptr && past->gone_at.has_value();
}

Liveness liveness_of(const PodState& state, const std::string& pod_uid) {
  if (!state.sources.ok(Source::kCgroups)) {
    return Liveness::kUnknown;
  }
  return state.sources.ok(Source::kPods) ? with_the_api(state, pod_uid)
                                         : by_cgroup_alone(state, pod_uid);
}

bool is_orphan(const PodState& state, const std::string& pod_uid) {
  return state.sources.ok(Source::kPods) && state.cgroups.contains(pod_uid) &&
         pod_spec(state, pod_uid) == nullptr && !is_static_uid(pod_uid);
}

std::set<std::string> pods_running_only_in_api(const PodState& state) {
  std::set<std::string> uids;
  if (!state.sources.ok(Source::kPods) || !state.sources.ok(Source::kCgroups)) {
    return uids;
  }
  for (const auto& [uid, pod] : state.objects.pods) {
    const PodCgroup* cgroup = find_in(state.cgroups, uid);
    if ((cgroup == nullptr || !cgroup->has_tasks) &&
        std::ranges::count(pod.containers, ContainerState::kRunning, &Container::state) > 0) {
      uids.insert(uid);
    }
  }
  return uids;
}

}  // namespace cpuwarden
