// Real cgroups and real processes, in a subtree that the test owns. Needs root.
#pragma once

#include <sched.h>

#include <functional>
#include <string>
#include <vector>

#include "agent/sources/cgroups/cgroup_layout.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {

inline constexpr int kPinnedCpu = 1;

// Empty if this machine can run the kernel tests; else what it lacks.
std::string kernel_test_obstacle();
// Each cgroup folder that the agent can be pointed at here: on hybrid, the v2 one as well.
std::vector<std::string> cgroup_roots();
void move_to_cpu(int cpu, pid_t thread = 0);
// Of all its threads, by the kernel's account.
Duration run_time_of(pid_t process);

// The kubelet's and cpufreq's files are staged; the cgroups are the kernel's.
class LiveNode : public NodeFiles {
 public:
  explicit LiveNode(const std::string& cgroup_root = "/sys/fs/cgroup");
  ~LiveNode();
  LiveNode(const LiveNode&) = delete;
  LiveNode& operator=(const LiveNode&) = delete;

  [[nodiscard]] Arguments flags() const;
  [[nodiscard]] const CgroupLayout& layout() const { return layout_; }
  [[nodiscard]] std::string pod_folder(const std::string& pod) const;
  // The test's own top folder, which the agent takes for a unit of this name.
  [[nodiscard]] const std::string& unit() const { return unit_; }
  [[nodiscard]] std::string top() const { return layout_.cpuset + "/" + unit_; }

  void make_cgroup(const std::string& folder) const;
  void remove_cgroup(const std::string& folder) const;
  // Makes and names the container `app`, free to use every CPU. Returns its folder.
  std::string add_container(const std::string& pod, const std::string& instance = "app") const;

 private:
  CgroupLayout layout_;
  std::string unit_;
  cpu_set_t affinity_{};  // the test's, which an agent in its process would narrow
};

// A forked process on one CPU. It is in its cgroup before `work` begins.
class Worker {
 public:
  Worker(const std::string& cgroup, int cpu, const char* name, const std::function<void()>& work);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  void pause() const;
  // Its accounts can still be read, and then include its exit.
  void end() const;
  // The kernel's own accounts, from when it was in its cgroup and on its CPU.
  [[nodiscard]] Duration run_time() const;
  [[nodiscard]] Duration run_delay() const;
  [[nodiscard]] Duration run_delay_outside() const { return run_delay_outside_; }

 private:
  pid_t pid_;
  Duration run_time_outside_{};
  Duration run_delay_outside_{};
};

[[noreturn]] void spin();
void spin_for(Duration time);
// By the thread's own CPU time, so that a wait makes the work no shorter.
void work_for(Duration time);
void use_both_cpus();
// The caller is the first of them.
void in_threads(unsigned count, const std::function<void(unsigned)>& work);
// What a command starts with to run in this container, on this CPU.
Arguments in_container(const std::string& container, int cpu);

}  // namespace cpuwarden::test
