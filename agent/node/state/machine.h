// What the kernel says about the hardware.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/base/cpu_set.h"
#include "agent/base/time.h"

namespace cpuwarden {

struct CpuPlace {
  int core = 0;  // the lowest CPU number among its threads, so unique across sockets
  int socket = 0;
  int numa_node = 0;
};

struct Topology {
  std::map<int, CpuPlace> cpus;  // the online ones
  CpuSet online;
  CpuSet offline;
  CpuSet isolated;  // isolcpus and nohz_full
  std::optional<CpuSet>
      partitioned;  // in isolated cpuset partitions; unset if the kernel does not say
};

struct CpuFreq {
  std::string epp;  // a name, or opaque text such as a number
  std::string governor;
  long hardware_max_khz = 0;  // tells kinds of core apart
  CpuSet policy;              // the CPUs that one write would change
  std::string driver;
  Instant read_at;

  // Only these drivers pick frequencies themselves. Under any other, such as the passive
  // intel_cpufreq, the governor leaves EPP alone, and `powersave` holds the lowest frequency.
  [[nodiscard]] bool governor_fixes_epp() const {
    return governor == "performance" && (driver == "intel_pstate" || driver == "amd-pstate-epp");
  }
};

// The settings that power managers and CRI-O change beside EPP. Zero or empty if unknown.
struct CpuTuning {
  std::string governor;
  long min_khz = 0;
  long max_khz = 0;
  long hardware_min_khz = 0;
  long hardware_max_khz = 0;
  std::string resume_latency;
};

// A setting that CRI-O has saved, to put it back when the container ends.
struct SavedTuning {
  int cpu = 0;
  std::string resource;
  std::string value;
};

struct CpuInterrupts {
  std::map<std::string, std::uint64_t> counts;   // by type
  std::map<std::string, Duration> time;          // irq, softirq, steal
  std::map<std::string, std::uint64_t> devices;  // by number and name: "24 eth0-rx"
  bool lists_all_devices = true;                 // otherwise only the busiest ones
};

// The facts about the CPU that KubeVirt's labels are compared with.
struct CpuIdentity {
  std::string vendor;
  std::set<std::string, std::less<>> flags;
  std::optional<bool> unlimited_realtime;
};

struct Host {
  std::string name;
  std::string boot_id;
  std::optional<Duration> uptime;
  bool has_cgroup_v1 = false;
};

}  // namespace cpuwarden
