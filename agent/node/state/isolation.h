#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/known.h"
#include "agent/base/time.h"

namespace cpuwarden {

// The host's settings that keep its own work off some CPUs.

enum class Steering : std::uint8_t {
  kMovable,
  kStuck,     // it stays outside its mask, since the CPUs of that have no free vector
  kFixed,     // the kernel refuses a new mask
  kByItsPod,  // its device was given to a pod
};

// A device interrupt that is aimed at an exclusive CPU.
struct DeviceIrq {
  int number = 0;
  std::string name;
  CpuSet cpus;     // where the interrupt fires now
  CpuSet allowed;  // where the interrupt may fire
  Steering steering = Steering::kMovable;
  bool has_fired = true;  // on an exclusive CPU, unless the counters say otherwise

  [[nodiscard]] bool is_gap() const {
    return has_fired && (steering == Steering::kMovable || steering == Steering::kStuck);
  }
};

struct Irqbalance {
  bool is_running = false;
  std::optional<CpuSet> banned;  // unset if irqbalance bans the isolated CPUs, as by default
  bool bans_by_mask = false;     // a mask beats the list
  std::string rejected;          // a ban that irqbalance can't parse
  std::string file;              // whose settings win
};

// An idle state that a CPU enters, though leaving it takes longer than its pod's budget.
struct DeepIdle {
  std::string name;
  Duration latency{};
  std::string resume_latency;  // as the CPU's limit is now
};

// What decides which remedies work on this host.
struct HostFacts {
  int kernel = 0;  // 6012 for Linux 6.12; 0 if that is not known
  bool has_cgroup_v1 = false;
  bool can_be_tickless = true;
  bool has_fair_server = false;  // in place of real-time throttling
  bool runs_tuned = false;
  // OpenShift's performance profile moves interrupts only for pods that ask.
  bool crio_steers_irqs = false;
  std::string kubelet_unit = "kubelet";  // empty if no unit starts one
  // The values that a remedy may change, or empty.
  std::string numa_balancing;
  std::string nmi_watchdog;
  std::string huge_page_defrag;
};

struct HostIsolation : HostFacts {
  Known<std::vector<DeviceIrq>> irqs;
  Known<CpuSet> default_irq_affinity;
  Known<Irqbalance> irqbalance;
  Known<CpuSet> workqueue;
  Known<std::map<std::string, CpuSet>> rps;  // by the path of each mask that is not zero
  Known<CpuSet> systemd;                     // where the host's processes may run
  // The cpusets of the topmost cgroups outside the pods that reach an exclusive CPU.
  std::map<std::string, CpuSet> host_cgroups;
  Known<CpuSet> nohz_full;
  Known<std::string> rt_runtime;  // sched_rt_runtime_us, or -1 where that has no effect
  Duration rt_runtime_age{};
  Known<CpuSet> isolcpus;
  // The state of each invalid partition, by the UID of its pod.
  Known<std::map<std::string, std::string>> invalid_partitions;
  Known<std::map<int, DeepIdle>> deep_idle;
  // Why a setting could not be read, by its resource. The setting keeps its last good value.
  std::map<std::string, std::string, std::less<>> errors;
  bool needs_second_reading = false;  // a counter must be seen to rise
};

struct IsolationState {
  HostIsolation isolation;
};

}  // namespace cpuwarden
