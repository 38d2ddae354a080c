// The one definition of whether a pod lives.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Idle, crash-looping and image-pulling pods are alive.
Liveness liveness_of(const PodState& state, const std::string& pod_uid);

// Just after a boot, the ledgers and CNI files are still those of the last boot.
bool just_booted(const AuditContext& state);
// True if the pod's ledger entry is so new that the kubelet may not have made its cgroup yet.
bool awaits_cgroup(const PodState& state, const std::string& pod_uid);
// Whether this container of the pod has tasks now. An empty name stands for any but the sandbox.
bool is_running(const PodState& state, const std::string& pod_uid, const std::string& container);

bool was_seen_to_go(const PodState& state, const std::string& pod_uid);

// True if the pod has a cgroup and is not in the API. A static pod need not be there.
bool is_orphan(const PodState& state, const std::string& pod_uid);
// The pods that have a running container by the API and no task by the kernel.
std::set<std::string> pods_running_only_in_api(const PodState& state);

}  // namespace cpuwarden
