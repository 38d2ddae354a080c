#include <algorithm>
#include <set>

#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/sandboxes.h"

namespace cpuwarden {
namespace {

std::set<std::string> addresses_of_live_pods(const PodState& state) {
  std::set<std::string> addresses;
  for (const auto& [uid, pod] : state.objects.pods) {
    if (pod.phase != PodPhase::kFinished) {
      addresses.insert(pod.addresses.begin(), pod.addresses.end());
    }
  }
  return addresses;
}

Finding describe(const HeldAddress& held, const std::string& network, std::size_t leaked) {
  return {.subject = fmt::format("{} {} {}", network, held.address, held.sandbox_id),
          .ns = held.record.pod.ns,
          .pod = held.record.pod.name,
          .pod_uid = held.record.pod_uid,
          .object = held.path,
          .actual = held.address,
          .message = fmt::format(
              "Address {} of network {} is held for {}; {} leaked there, {}", held.address, network,
              held.sandbox_id.empty()
                  ? "nobody, by an empty file"
                  : fmt::format("sandbox {}, which is gone", held.sandbox_id.substr(0, 13)),
              leaked,
              held.room ? fmt::format("{} still free in its range", *held.room)
                        : "in a range of unknown size")};
}

struct AddressAudit {
  Findings leaks;
  bool has_doubts = false;
};

AddressAudit audit_addresses(const PodState& state, const Cni& cni) {
  AddressAudit audit;
  // Just after a boot, the runtime is still tearing down the last boot's sandboxes.
  if (just_booted(state) || std::ranges::all_of(cni.networks, [](const auto& entry) {
        return entry.second.unmatched.empty();
      })) {
    return audit;
  }
  const Sandboxes sandboxes(state);
  const std::set<std::string> in_use = addresses_of_live_pods(state);
  for (const auto& [name, network] : cni.networks) {
    // On the primary network the API shows every pod's address, hidden sandbox or not.
    const bool api_lists_all = state.sources.ok(Source::kPods) && is_primary(network, state);
    std::vector<const HeldAddress*> leaked;
    for (const HeldAddress& held : network.unmatched) {
      if ((!network.for_pods && !api_lists_all) || in_use.contains(held.address)) {
        continue;
      }
      const bool names_no_pod = held.record.pod_uid.empty() && !held.record.foreign;
      if ((api_lists_all && names_no_pod) || held.sandbox_id.empty() ||
          sandboxes.is_gone(held.sandbox_id, held.record)) {
        leaked.push_back(&held);
      } else {
        audit.has_doubts = audit.has_doubts || names_no_pod;
      }
    }
    for (const HeldAddress* held : leaked) {
      audit.leaks.push_back(describe(*held, name, leaked.size()));
    }
  }
  return audit;
}

}  // namespace

Findings check_ip_leaked(const PodState& state, const NetworkState& networking) {
  return audit_addresses(state, networking.cni).leaks;
}

bool has_only_doubtful_addresses(const PodState& state, const NetworkState& networking) {
  const AddressAudit audit = audit_addresses(state, networking.cni);
  return audit.has_doubts && audit.leaks.empty();
}

}  // namespace cpuwarden
