#pragma once

#include <set>

#include "agent/io/host_paths.h"
#include "agent/node/state/isolation.h"
#include "agent/node/state/kubelet.h"

namespace cpuwarden {

// The names of an interrupt's handlers, with commas. Empty if it has none, or they can't be seen.
std::string irq_handlers(const HostPaths& paths, int irq);

// The interrupts of the PCI devices that device plugins have given to pods.
std::set<int> irqs_of_pods(const HostPaths& paths, const DeviceLedger& devices);

// Leaves out per-CPU and managed interrupts, and those of pods' own devices.
Result<std::vector<MovableIrq>> read_movable_irqs(const HostPaths& paths, const CpuSet& exclusive,
                                                  const std::set<int>& of_pods);

Result<Irqbalance> read_irqbalance(const HostPaths& paths);
bool runs_tuned(const HostPaths& paths);
// The IRQs of PCI devices whose network interface is in another namespace than the host's.
std::set<int> irqs_of_hidden_interfaces(const HostPaths& paths);

}  // namespace cpuwarden
