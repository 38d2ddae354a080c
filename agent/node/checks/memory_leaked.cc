#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {

// The kubelet cleans up this ledger only when it admits a pod, so until then a leak is expected.
Findings check_memory_leaked(const PodState& state, const MemoryState& memory_state) {
  Findings findings;
  for (const auto& [uid, pod] : memory_state.memory_ledger.pods) {
    if (!is_gone(liveness_of(state, uid))) {
      continue;
    }
    CpuSet nodes;
    std::map<std::string, Bytes> held;
    for (const MemoryBlock& block : pod.charged()) {
      nodes |= block.nodes;
      held[block.resource] += block.size;
    }
    if (held.empty()) {
      continue;
    }
    std::vector<std::string> amounts;
    amounts.reserve(held.size());
    for (const auto& [resource, size] : held) {
      amounts.push_back(fmt::format("{} of {}", format_bytes(size), resource));
    }
    const bool overdue = value_in(state.lifetimes.pods, uid).outlived_admission;
    Finding& finding = findings.emplace_back(
        Finding{.subject = uid,
                .severity = overdue ? Severity::kWarning : Severity::kInfo,
                .numa_node = nodes.str(),
                .resource = held.rbegin()->first,  // "memory" if the pod holds any
                .actual = format_bytes(held.rbegin()->second),
                .message = fmt::format(
                    "The memory checkpoint holds {} on NUMA node {} for pod {}, which is gone{}",
                    join(amounts, " and "), nodes.str(), state.names.pod(uid).str(),
                    overdue ? ", even after another pod was admitted" : "")});
    finding.name_pod(uid, state.names);
  }
  return findings;
}

}  // namespace cpuwarden
