// The lab, as tests see it from inside its network namespace.
#pragma once

#include <string>

#include "agent/base/cpu_set.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {

// The guest is emulated, so everything there is slow.
inline constexpr Duration kMaxWait = 4min;
// The default grace, and a sweep to see it pass.
inline constexpr Duration kPastTheGrace = 50s;

class InLab : public testing::Test {
 protected:
  void SetUp() override;
};

std::string lab(const Arguments& arguments, const std::string& input = "");
// A file of the control plane, such as its certificate.
std::string lab_file(const std::string& name);
std::string kubectl(const Arguments& arguments, const std::string& input = "");
void apply_yaml(const std::string& yaml);
// The chart's accounts and their rights, in the namespace cpuwarden. `settings` are for --set.
void apply_accounts(const std::string& settings = "agent.mode=bpf");
// With the chart's account for `cluster`.
std::string cluster_audit_kubeconfig();
void install_power_crds();
// A shell command in the guest. Its output, trimmed.
std::string guest(const std::string& command, const std::string& input = "");
// Runs one of the agent's commands there, whatever its exit status.
Finished guest_cpuwarden(const std::string& arguments);

// One pinned container, `app`. `limits` and `spec` are more YAML for those maps.
std::string pinned_pod(const std::string& name, int cpus, const std::string& limits = "",
                       const std::string& spec = "");
void await_ready(const std::string& pod);
// Also waits until the kubelet has freed its CPUs.
void delete_pod(const std::string& pod);
// Before 1.32 the kubelet does so until it admits another pod.
bool keeps_the_last_pods_cpus();
void make_the_kubelet_free_cpus();
// A busy loop in the container `app`. An agent that saw the container's own process run takes it
// for an exec'd one during the next minute.
void run_a_poller_in(const std::string& pod);
// By the kubelet's checkpoint.
CpuSet cpus_of(const std::string& pod, const std::string& container = "app");
// The path of one of its cgroup's files, in whichever hierarchy has it. crun adds a level below.
std::string cgroup_file(const std::string& pod, const std::string& container,
                        const std::string& file);

// The file of the CFS quota of its container `app`.
std::string quota_file(const std::string& pod);
std::string weight_file(const std::string& pod);
// Each read of /dev/hwrng raises it.
int random_device_irq();

std::string cpufreq_file(int cpu, const std::string& name = "energy_performance_preference");
void set_epp(const CpuSet& cpus, const std::string& value);
CpuSet cpus_at(const std::string& epp);

void take_offline(int cpu);
void bring_online(int cpu);

// docs/remedies.md marks the remedy as proven by this call.
void proves(const std::string& name, Json remedy);

void await_sight_of_pods(const AgentClient& agent);

// The bundle's agent on the node, with the chart's account and an empty state folder.
class NodeAgent : public AgentClient {
 public:
  explicit NodeAgent(const std::string& flags);
  NodeAgent(const NodeAgent&) = delete;
  NodeAgent& operator=(const NodeAgent&) = delete;
  ~NodeAgent() override;

  [[nodiscard]] std::string address() const override { return "127.0.0.1:10190"; }
  [[nodiscard]] std::string log() const override;
  // The log's lines that hold every one of these.
  [[nodiscard]] Arguments logged(const Arguments& parts) const;
  [[nodiscard]] bool closes(std::string_view kind) const;
};

}  // namespace cpuwarden::test
