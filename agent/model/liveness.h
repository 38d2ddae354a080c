// The one definition of whether a pod lives.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace cpuwarden {

struct Snapshot;

enum class Liveness : std::uint8_t {
  kAlive,
  kUnknown,
  kMissing,  // dead unless its cgroup appears within the grace; reportable, but nothing is written
  kDead,
};

// Idle, crash-looping and image-pulling pods are alive.
Liveness liveness_of(const Snapshot& snapshot, const std::string& pod_uid);

inline bool is_gone(Liveness liveness) {
  return liveness == Liveness::kMissing || liveness == Liveness::kDead;
}

// The files are then still those of the last boot.
bool just_booted(const Snapshot& snapshot);
// Its ledger entry is so new that the kubelet may not have made its cgroup yet.
bool awaits_cgroup(const Snapshot& snapshot, const std::string& pod_uid);
bool was_seen_to_go(const Snapshot& snapshot, const std::string& pod_uid);

// It has a cgroup, and the API has no such pod. A static pod needs none there.
bool is_orphan(const Snapshot& snapshot, const std::string& pod_uid);
// The pods that have a running container by the API and no task by the kernel.
std::set<std::string> pods_running_only_in_api(const Snapshot& snapshot);

}  // namespace cpuwarden
