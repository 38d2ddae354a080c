// Seeded mixes of real loads on two CPUs, watched by both the agent and a scheduler trace.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/support/live_node.h"
#include "tests/support/sched_trace.h"

namespace cpuwarden::test {

enum class Limited : std::uint8_t { kNothing, kContainer, kPod, kAncestor };

// Puts a CFS quota on one of the node's cgroups, in whichever hierarchy has the CPU controller.
class CpuQuota {
 public:
  CpuQuota(const LiveNode& node, const std::string& cgroup, int percent);
  CpuQuota(const CpuQuota&) = delete;
  CpuQuota& operator=(const CpuQuota&) = delete;
  ~CpuQuota();

  // A worker in this container calls it first, to come under the quota.
  void enter(const std::string& container) const;
  // By the cgroup's cpu.stat.
  [[nodiscard]] double throttled_share(const std::string& cgroup) const;

 private:
  [[nodiscard]] std::string twin_of(const std::string& cgroup) const;

  const LiveNode& node_;
};

// One pod's waits in seconds. A culprit is a pod, the host's hog, kByIdle, kByLimit or "(rest)".
struct WaitComparison {
  using Culprits = std::map<std::string, double>;

  Culprits agent;
  Culprits trace;
  Culprits by_last_task;
  Culprits by_whole_slice;
  std::map<std::string, double> causes;  // by the agent
  double waited = 0;                     // likewise
  double traced = 0;
  double run_delay = 0;  // by the kernel; 0 for a pod whose processes have exited

  // The largest difference of a culprit's share from its share by the trace, in points.
  [[nodiscard]] double error_of(const Culprits& culprits) const;
  [[nodiscard]] std::string str() const;
};

// By pod.
std::map<std::string, WaitComparison> compare_waits(unsigned seed, Limited limited);

}  // namespace cpuwarden::test
