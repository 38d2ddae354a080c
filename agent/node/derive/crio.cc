#include "agent/node/derive/crio.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/findings/finding.h"

namespace cpuwarden {

bool CrioContainer::has_shared_cpus() const {
  return value_in(pod.annotations, fmt::format("{}/{}", kSharedCpusAnnotation, name)) == "enable";
}

bool CrioContainer::disables(std::string_view annotation) const {
  const std::string value = pod.crio_annotation(annotation, name);
  return pod.has_runtime_class && (value == "disable" || value == "true");
}

std::vector<CrioContainer> crio_containers(const CpuState& state, const std::string& pod_uid) {
  std::vector<CrioContainer> found;
  const Pod* pod = find_in(state.objects.pods, pod_uid);
  const PodCgroup* cgroup = find_in(state.cgroups, pod_uid);
  if (pod == nullptr || cgroup == nullptr || pod->annotations.empty() ||
      state.claims.ledger_of(pod_uid) != kKubeletCpuLedger) {
    return found;
  }
  for (const auto& [id, container] : cgroup->containers) {
    std::string name = state.names.container(id);
    if (const CpuSet* exclusive = state.claims.entry(pod_uid, name);
        exclusive != nullptr && container.has_tasks && container.is_crios()) {
      CrioContainer& one =
          found.emplace_back(CrioContainer{*pod, std::move(name), *exclusive, *exclusive});
      if (one.has_shared_cpus()) {  // the shared CPUs are always reserved CPUs
        const CpuSet unassigned = state.topology.online - state.claims.assigned();
        one.cpus |=
            container.cpus.value_or(CpuSet{}) & state.ownership.reserved.value_or(unassigned);
      }
    }
  }
  return found;
}

std::vector<CrioContainer> crio_containers(const CpuState& state) {
  std::vector<CrioContainer> found;
  for (const auto& [uid, held] : state.claims.pods) {
    std::ranges::move(crio_containers(state, uid), std::back_inserter(found));
  }
  return found;
}

std::optional<CrioContainer> crio_container(const CpuState& state, const std::string& pod_uid,
                                            const std::string& name) {
  for (CrioContainer& one : crio_containers(state, pod_uid)) {
    if (one.name == name) {
      return std::move(one);
    }
  }
  return std::nullopt;
}

}  // namespace cpuwarden
