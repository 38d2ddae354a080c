// Chooses among the remedies of the catalog, by what works on this node.
#pragma once

#include <functional>

#include "agent/findings/finding.h"
#include "agent/node/derive/remedies/traits.h"
#include "agent/node/state/stall.h"
#include "agent/node/state/wait.h"

namespace cpuwarden {

struct Snapshot;

// The node, and what the other checks have found on it.
struct Circumstances {
  const Snapshot& snapshot;
  NodeTraits node;
  bool kubelet_is_down = false;
  bool has_invalid_checkpoint = false;
  std::function<bool()> restart_is_safe;
};

Remedy remedy_for(const Finding& finding, const Circumstances& around);
// Whether a running kubelet repairs the finding, or its remedy needs one.
bool awaits_the_kubelet(const Finding& finding);

// How to keep a culprit off an exclusive CPU.
Remedy remedy_for(const Culprit& culprit, int cpu, const NodeTraits& node);
// Empty where nothing is known to help.
Remedy remedy_for(WaitCause cause);

// How to close the gap that a host setting leaves on these CPUs.
Remedy remedy_for_setting(std::string_view resource, const CpuSet& cpus, const NodeTraits& node);
// For the interrupts that fire on these CPUs, or for only one of them.
Remedy remedy_for_interrupts(const CpuSet& cpus, std::optional<int> only, const NodeTraits& node);

}  // namespace cpuwarden
