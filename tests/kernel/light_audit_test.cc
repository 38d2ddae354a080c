#include <fcntl.h>
#include <unistd.h>

#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

TEST(LightAudit, LearnsOfPodsFromEventsAndIsDueEarlyOnlyForOneThatHoldsCpus) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  LiveNode node;
  const Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
  auto input = std::make_unique<HostInput>(options);
  must(input->start_bpf());
  InlineAuditor auditor(options, std::move(input));
  ASSERT_TRUE(eventually([&] {
    auditor.audit(read_clocks(), Depth::kLight);
    return auditor.snapshot().depth == Depth::kLight;
  }));

  Reactor& reactor = auditor.reactor();
  const Instant sweep = reactor.next_audit();
  node.make_cgroup(node.top() + "/job");
  reactor.handle_events(read_clocks(), false);
  EXPECT_EQ(reactor.next_audit(), sweep);

  node.add_container("web");
  reactor.handle_events(read_clocks(), false);
  EXPECT_EQ(reactor.next_audit(), sweep);
  EXPECT_EQ(auditor.audit(read_clocks(), Depth::kChanges).pods.at(0)->name.name, "web");

  node.remove_cgroup(node.pod_folder("web"));
  reactor.handle_events(read_clocks(), false);
  EXPECT_TRUE(auditor.audit(read_clocks(), Depth::kChanges).pods.empty());

  node.assign("dpdk", {kPinnedCpu});
  auditor.audit(read_clocks());
  const Instant next_sweep = reactor.next_audit();
  node.add_container("dpdk");
  reactor.handle_events(read_clocks(), false);
  EXPECT_LT(reactor.next_audit(), next_sweep);
}

// A running pod with a sandbox and an address, and an agent whose clock the test moves.
class RoutineAudit : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node.emplace();
    app_folder = node->add_container("web");
    sandbox_folder = node->pod_folder("web") + "/" + id_of("web", "sandbox");
    node->make_cgroup(sandbox_folder);
    sandbox = std::make_unique<Worker>(sandbox_folder, 0, "pause", ::pause);
    app = std::make_unique<Worker>(app_folder, 0, "app", ::pause);
    node->write(kAddress, id_of("web", "sandbox") + "\r\neth0");
    options = parse_command_line(Arguments{"run"} + node->flags()).value();
    auto input = std::make_unique<HostInput>(options);
    must(input->start_bpf());
    auditor = std::make_unique<InlineAuditor>(options, std::move(input));
    auditor->audit(now);
    audit_up_to_a_routine_one();
  }

  void audit() {
    const Duration wait = auditor->reactor().next_audit() - now.monotonic;
    now = {now.monotonic + wait, now.wall + wait};
    auditor->audit(now, std::nullopt);
  }

  void audit_up_to_a_routine_one() {
    for (int left = 20; audit(), !auditor->snapshot().is_routine; --left) {
      ASSERT_GT(left, 0);
    }
  }

  [[nodiscard]] const PodCgroup& pod() const {
    return auditor->snapshot().cgroups.at(uid_of("web"));
  }

  static constexpr const char* kAddress = "var/lib/cni/networks/pods/10.0.0.2";
  std::optional<LiveNode> node;
  std::string app_folder;
  std::string sandbox_folder;
  std::unique_ptr<Worker> sandbox;
  std::unique_ptr<Worker> app;
  Options options;
  std::unique_ptr<InlineAuditor> auditor;
  Now now = read_clocks();
};

TEST_F(RoutineAudit, LeavesAWrittenSandboxToTheNextSweep) {
  must(write_all(must(open_file(sandbox_folder + "/cpuset.cpus", O_WRONLY)), "cpuset.cpus", "0"));
  audit();
  EXPECT_EQ(auditor->snapshot().depth, Depth::kLight);
  EXPECT_EQ(pod().containers.at(id_of("web", "sandbox")).cpus, CpuSet{0});
}

TEST_F(RoutineAudit, SeesThatAllTasksHaveGone) {
  ASSERT_TRUE(pod().has_tasks);
  app.reset();
  sandbox.reset();
  audit_up_to_a_routine_one();
  EXPECT_FALSE(pod().has_tasks);
}

TEST_F(RoutineAudit, ReadsAnAddressWhoseFileWasReplaced) {
  ASSERT_TRUE(auditor->snapshot().cni.networks.at("pods").unmatched.empty());
  must(replace_file(node->path(kAddress), id_of("gone", "sandbox") + "\r\neth0"));
  audit_up_to_a_routine_one();
  EXPECT_EQ(auditor->snapshot().cni.networks.at("pods").unmatched.size(), 1U);
}

}  // namespace
}  // namespace cpuwarden::test
