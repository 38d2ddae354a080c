#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/known.h"

namespace cpuwarden {

// The host's settings that keep its own work off some CPUs.

// A device interrupt that is steered to an exclusive CPU, and could be moved.
struct MovableIrq {
  int number = 0;
  std::string name;
  CpuSet cpus;     // where the interrupt fires now
  CpuSet allowed;  // where the interrupt may fire
};

struct Irqbalance {
  bool is_running = false;
  std::optional<CpuSet> banned;  // unset if irqbalance bans the isolated CPUs, as by default
};

struct HostIsolation {
  Known<std::vector<MovableIrq>> irqs;
  Known<CpuSet> default_irq_affinity;
  Known<Irqbalance> irqbalance;
  Known<CpuSet> workqueue;
  Known<std::map<std::string, CpuSet>> rps;  // by the path of each mask that is not zero
  Known<CpuSet> systemd;                     // where systemd's services may run
  Known<CpuSet> nohz_full;
  Known<bool> rt_throttling;
  Known<CpuSet> isolcpus;
  // The state of each invalid partition, by the UID of its pod.
  Known<std::map<std::string, std::string>> invalid_partitions;
  bool runs_tuned = false;
  bool crio_steers_irqs =
      false;  // OpenShift's performance profile moves interrupts only for pods that ask
};

struct IsolationState {
  HostIsolation isolation;
};

}  // namespace cpuwarden
