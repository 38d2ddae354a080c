#include <algorithm>
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/restart.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostReasons = 5;

Findings as_findings(const RestartVerdict& verdict) {
  std::vector<std::string> reasons;
  for (const Refusal& refusal : verdict.refusals) {
    if (reasons.size() < kMostReasons) {
      reasons.push_back(refusal.reason);
    }
  }
  if (reasons.empty()) {
    return {};
  }
  const bool is_of_config = std::ranges::any_of(verdict.refusals, &Refusal::of_config);
  return {{.object = verdict.file,
           .resource = is_of_config ? "config" : "",
           .message = fmt::format("The kubelet would refuse {} at its next start: {}", verdict.file,
                                  join(reasons, "; "))}};
}

}  // namespace

Findings check_cpu_checkpoint_invalid(const CpuState& state, const KubeletState& kubelet) {
  return as_findings(validate_cpu_checkpoint(state, kubelet));
}

Findings check_memory_checkpoint_invalid(const PodState& state, const KubeletState& kubelet,
                                         const MemoryState& memory_state) {
  return as_findings(validate_memory_checkpoint(state, kubelet, memory_state));
}

Findings check_config_invalid(const CpuState& state, const KubeletState& kubelet,
                              const MemoryState& memory_state) {
  return as_findings(validate_config(state, kubelet, memory_state));
}

Findings check_resource_files_invalid(const CpuState& state, const KubeletState& kubelet,
                                      const MemoryState& memory_state,
                                      const ResourceFileState& files) {
  return as_findings(validate_resource_files(state, kubelet, memory_state, files));
}

Findings check_dra_checkpoint_invalid(const PodState& state, const KubeletState& kubelet,
                                      const NeighbourState& neighbours) {
  return as_findings(validate_dra_checkpoint(state, kubelet, neighbours));
}

}  // namespace cpuwarden
