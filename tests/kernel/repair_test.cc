#include <unistd.h>

#include <csignal>

#include "agent/base/text.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

class RealCpusets : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node.emplace();
    if (!node->layout().v1) {
      for (const std::string& folder : {node->top(), node->top() + "/kubepods"}) {
        write_text(folder + "/cgroup.subtree_control", "+cpuset");
      }
    }
    node->assign("dpdk", {kPinnedCpu});
  }

  std::string start(const std::string& pod, int cpu) {
    const std::string container = node->add_container(pod);
    if (!node->layout().v1) {
      write_text(node->pod_folder(pod) + "/cgroup.subtree_control", "+cpuset");
    }
    write_text(container + "/cpuset.cpus", std::to_string(cpu));
    worker.emplace(container, cpu, "app", pause);
    return container + "/cpuset.cpus";
  }

  [[nodiscard]] bool may_run_on(const std::string& list) const {
    return read_text(fmt::format("/proc/{}/status", worker->pid()))
        .contains("Cpus_allowed_list:\t" + list + "\n");
  }

  std::optional<LiveNode> node;
  std::optional<Worker> worker;
};

TEST_F(RealCpusets, AWidenedContainerIsPinnedAgainAndRevertUndoesThat) {
  const std::string file = start("dpdk", kPinnedCpu);
  write_text(file, "0-1");
  Agent agent(node->flags() + Arguments{"--grace", "0", "--correct", "cpusets"});
  ASSERT_TRUE(eventually([&] { return agent.metric("corrections_total", {"applied"}) == 1; }))
      << agent.log();
  EXPECT_TRUE(may_run_on("1"));
  agent.signal(SIGKILL);
  agent.wait();
  output_of(
      Arguments{cpuwarden_binary(), "revert", "--repairs", "--path.cgroupfs", node->layout().root} +
      node->NodeFiles::flags());
  EXPECT_EQ(read_value(file), "0-1");
}

}  // namespace
}  // namespace cpuwarden::test
