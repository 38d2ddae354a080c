#pragma once

#include <map>
#include <string>

#include "agent/base/cpu_set.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {

// Tests name pods and containers; their ids follow from the names.
std::string uid_of(const std::string& pod);
std::string id_of(const std::string& pod, const std::string& container = "app");

// A node as files: up for a day, static policy, CPU 0 reserved, EPP balance_power, no pods.
// Every two CPUs are a core, and every four a socket and NUMA node.
class NodeFiles : public Scratch {
 public:
  explicit NodeFiles(int cpu_count = 8);

  [[nodiscard]] Arguments flags() const;

  // Saves the checkpoint, in which the pod's container `app` holds these CPUs.
  void assign(const std::string& pod, const CpuSet& cpus);
  void release(const std::string& pod);
  void name(const std::string& pod, const std::string& container = "app",
            const std::string& id = "") const;
  // Its names, and cgroup v2 files for a running container and its sandbox.
  void start(const std::string& pod, const CpuSet& cpus) const;
  // Both of the above.
  void pin(const std::string& pod, const CpuSet& cpus);
  void remove_cgroup(const std::string& pod) const { remove(cgroup_of(pod)); }
  void add_cgroup(const std::string& folder, const CpuSet& cpus, bool has_tasks = true) const;
  static std::string cgroup_of(const std::string& pod);

  static std::string cpufreq(int cpu, std::string_view file = "energy_performance_preference");
  void set_epp(const CpuSet& cpus, const std::string& value) const;
  [[nodiscard]] std::string epp(int cpu) const { return read(cpufreq(cpu)); }
  [[nodiscard]] CpuSet cpus_at(const std::string& value) const;

 private:
  void write_topology() const;
  void save_checkpoint() const;

  CpuSet online_;
  std::map<std::string, CpuSet> assigned_;
};

}  // namespace cpuwarden::test
