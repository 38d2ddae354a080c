#include "agent/node/derive/power.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

std::string profile_requested(const Container& container, const std::string& group) {
  for (const auto& [resource, amount] : container.requests) {
    std::string_view profile = resource;
    if (strip_prefix(profile, group + "/") && !amount.is_zero()) {
      return std::string(profile);
    }
  }
  return {};
}

// Intel's manager 1.0 lists a pod that asks for a base profile under <profile>-<node>.
bool may_use(const Pod& pod, const PowerWorkload& workload, const std::string& node) {
  std::string_view base = workload.profile;
  strip_suffix(base, "-" + node);
  const auto asks_for = [&](std::string_view profile) {
    const std::string resource = fmt::format("{}/{}", workload.ref.type.group, profile);
    return value_in(pod.annotations, kAlteredProfileAnnotation) == profile ||
           std::ranges::any_of(pod.containers, [&](const Container& container) {
             return container.requests.contains(resource);
           });
  };
  return workload.profile.empty() || asks_for(workload.profile) || asks_for(base);
}

// `counts` is given the pod's spec, or null.
template <typename Predicate>
CpuSet cpus_of_live_pods(const CpuState& state, Predicate counts) {
  CpuSet cpus;
  for (const auto& [uid, held] : state.claims.pods) {
    if (!is_gone(liveness_of(state, uid)) && counts(pod_spec(state, uid))) {
      cpus |= held.all();
    }
  }
  // The kubelet frees a force-deleted pod's CPUs while it still runs on them.
  for (const auto& [uid, pinned] : state.ownership.pinned_by_pod) {
    if (counts(pod_spec(state, uid))) {
      cpus |= pinned;
    }
  }
  // An annotation makes CPUs exclusive only once a container runs there, and the manager may have
  // listed them for an earlier container.
  for (const auto& [container, given] : state.claims.confinements) {
    if (const std::string& uid = container.first;
        !given.cpus.empty() && liveness_of(state, uid) == Liveness::kAlive &&
        !is_running(state, uid, container.second) && counts(pod_spec(state, uid))) {
      cpus |= given.cpus;
    }
  }
  return cpus;
}

}  // namespace

// A PowerProfile alone leaves an empty workload on every node, so an empty one does not count.
bool power_manager_applies(const PodState& state) {
  return state.sources[Source::kPower].state != SourceState::kAbsent &&
         std::ranges::any_of(state.objects.workloads, [](const PowerWorkload& workload) {
           return workload.shared || !workload.cpus.empty();
         });
}

const PowerWorkload* shared_workload(const Objects& objects) {
  const PowerWorkload* found = nullptr;
  for (const PowerWorkload& workload : objects.workloads) {
    if (!workload.shared) {
      continue;
    }
    if (found != nullptr &&
        (found->profile != workload.profile || found->reserved != workload.reserved)) {
      return nullptr;
    }
    found = &workload;
  }
  return found;
}

const PowerProfile* profile_for(const Objects& objects, const PowerWorkload& workload,
                                const std::string& name) {
  for (const PowerProfile& profile : objects.profiles) {
    if (profile.ref.type.group == workload.ref.type.group && profile.ref.ns == workload.ref.ns &&
        !name.empty() && (profile.ref.name == name || profile.spec_name == name)) {
      return &profile;
    }
  }
  return nullptr;
}

CpuSet reserved_by_manager(const Objects& objects) {
  CpuSet cpus;
  for (const PowerWorkload& workload : objects.workloads) {
    for (const ReservedPool& pool : workload.reserved) {
      cpus |= pool.cpus;
    }
  }
  return cpus;
}

std::string subject_of(const PowerWorkload& workload) {
  return fmt::format("{} {} {}", workload.ref.type.group, workload.ref.str(), workload.profile);
}

std::string profile_asked_by(const Pod& pod, const Container& container, const std::string& group) {
  std::string profile = profile_requested(container, group);
  if (group ==
      kClusterPowerManager) {  // this manager serves every namespace, and has no such annotation
    return profile;
  }
  if (profile.empty() || pod.name.ns == "kube-system") {
    return {};
  }
  const std::string* altered = find_in(pod.annotations, kAlteredProfileAnnotation);
  return altered != nullptr && !altered->empty() ? *altered : profile;
}

CpuSet stale_cpus(const CpuState& state, const PowerWorkload& workload) {
  return workload.cpus - cpus_of_live_pods(state, [&](const Pod* pod) {
           return pod == nullptr || may_use(*pod, workload, state.host.name);
         });
}

CpuSet unowned_cpus(const CpuState& state, const PowerWorkload& workload) {
  return workload.cpus - cpus_of_live_pods(state, [](const Pod* /*pod*/) { return true; });
}

}  // namespace cpuwarden
