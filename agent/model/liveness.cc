#include "agent/model/liveness.h"

#include <algorithm>

#include "agent/model/lookup.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {
namespace {

constexpr Duration kAdmissionWait = 2min;
// After a reboot the checkpoint is the old one, and its pods come back one by one.
constexpr Duration kBootWait = 10min;

Liveness by_cgroup_alone(const Snapshot& snapshot, const std::string& pod_uid) {
  if (snapshot.cgroups.contains(pod_uid)) {
    return Liveness::kAlive;
  }
  if (was_seen_to_go(snapshot, pod_uid)) {
    return Liveness::kDead;
  }
  const PodHistory past = value_in(snapshot.history.pods, pod_uid);
  if (awaits_cgroup(snapshot, pod_uid)) {
    return past.listed_before_start ? Liveness::kUnknown : Liveness::kAlive;
  }
  if (just_booted(snapshot)) {
    return Liveness::kUnknown;
  }
  const Instant now = snapshot.now.monotonic;
  return now - past.missing_since.value_or(now) >= kubelet_grace(snapshot) ? Liveness::kDead
                                                                           : Liveness::kMissing;
}

// The kubelet's watch may be ahead of ours, and it makes the cgroup before any task runs there.
bool is_ahead_of_api(const Snapshot& snapshot, const std::string& pod_uid) {
  const PodHistory* past = find_in(snapshot.history.pods, pod_uid);
  return snapshot.settings.waits() && past != nullptr && past->had_cgroup && !past->was_in_api &&
         !past->listed_before_start && past->listed_at &&
         snapshot.now.monotonic - *past->listed_at < kAdmissionWait;
}

Liveness with_the_api(const Snapshot& snapshot, const std::string& pod_uid) {
  const Pod* pod = pod_spec(snapshot, pod_uid);
  const PodCgroup* cgroup = find_in(snapshot.cgroups, pod_uid);
  if ((pod != nullptr && pod->phase != PodPhase::kFinished) ||
      (cgroup != nullptr && cgroup->has_tasks)) {
    return Liveness::kAlive;
  }
  if (pod == nullptr && is_static_uid(pod_uid)) {
    return cgroup != nullptr ? Liveness::kUnknown : by_cgroup_alone(snapshot, pod_uid);
  }
  return awaits_cgroup(snapshot, pod_uid) || is_ahead_of_api(snapshot, pod_uid)
             ? by_cgroup_alone(snapshot, pod_uid)
             : Liveness::kDead;
}

}  // namespace

bool just_booted(const Snapshot& snapshot) {
  return snapshot.settings.grace > Duration::zero() && snapshot.host.uptime &&
         *snapshot.host.uptime < kBootWait;
}

bool awaits_cgroup(const Snapshot& snapshot, const std::string& pod_uid) {
  const PodHistory* past = find_in(snapshot.history.pods, pod_uid);
  if (!snapshot.settings.waits() || past == nullptr) {
    return false;
  }
  const bool api_decides =
      snapshot.sources.ok(Source::kPods) &&
      (past->was_in_api || (past->listed_before_start && !is_static_uid(pod_uid)));
  return !api_decides && !past->had_cgroup && !past->gone_at && past->listed_at &&
         snapshot.now.monotonic - *past->listed_at < kAdmissionWait;
}

bool was_seen_to_go(const Snapshot& snapshot, const std::string& pod_uid) {
  const PodHistory* past = find_in(snapshot.history.pods, pod_uid);
  return past != nullptr && past->gone_at.has_value();
}

Liveness liveness_of(const Snapshot& snapshot, const std::string& pod_uid) {
  if (!snapshot.sources.ok(Source::kCgroups)) {
    return Liveness::kUnknown;
  }
  return snapshot.sources.ok(Source::kPods) ? with_the_api(snapshot, pod_uid)
                                            : by_cgroup_alone(snapshot, pod_uid);
}

bool is_orphan(const Snapshot& snapshot, const std::string& pod_uid) {
  return snapshot.sources.ok(Source::kPods) && snapshot.cgroups.contains(pod_uid) &&
         pod_spec(snapshot, pod_uid) == nullptr && !is_static_uid(pod_uid);
}

std::set<std::string> pods_running_only_in_api(const Snapshot& snapshot) {
  std::set<std::string> uids;
  if (!snapshot.sources.ok(Source::kPods) || !snapshot.sources.ok(Source::kCgroups)) {
    return uids;
  }
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    const PodCgroup* cgroup = find_in(snapshot.cgroups, uid);
    if ((cgroup == nullptr || !cgroup->has_tasks) &&
        std::ranges::count(pod.containers, ContainerState::kRunning, &Container::state) > 0) {
      uids.insert(uid);
    }
  }
  return uids;
}

}  // namespace cpuwarden
