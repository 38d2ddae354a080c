#include "agent/node/derive/sandboxes.h"

#include <algorithm>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

Sandboxes::Sandboxes(const PodState& state) {
  for (const auto& [uid, pod] : state.cgroups) {
    bool shows_sandbox = false;
    for (const auto& [id, container] : pod.containers) {
      with_cgroup_.insert(id);
      // CRI-O keeps an empty cgroup for a sandbox whose process it has dropped.
      shows_sandbox = shows_sandbox || ((container.has_tasks || container.is_crios()) &&
                                        state.names.container(id).empty());
    }
    if (pod.kata || !shows_sandbox) {
      pods_showing_none_.insert(uid);
      // A pod with no tasks has no sandbox yet, so it hides none.
      some_run_without_ = some_run_without_ || pod.has_tasks;
    }
  }
}

bool is_primary(const CniNetwork& network, const PodState& state) {
  return network.primary || std::ranges::any_of(state.objects.pods, [&](const auto& pod) {
           return std::ranges::any_of(pod.second.addresses, [&](const std::string& address) {
             return std::ranges::count(network.live_addresses, address) > 0 ||
                    std::ranges::count(network.unmatched, address, &HeldAddress::address) > 0;
           });
         });
}

bool Sandboxes::may_be_hidden(const SandboxRecord& record) const {
  return record.pod_uid.empty() ? some_run_without_ : pods_showing_none_.contains(record.pod_uid);
}

bool Sandboxes::is_gone(const std::string& id, const SandboxRecord& record) const {
  return !record.foreign && !with_cgroup_.contains(id) && !may_be_hidden(record);
}

}  // namespace cpuwarden
