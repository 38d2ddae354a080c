#include <fcntl.h>
#include <unistd.h>

#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"
#include "tests/support/must.h"
#include "tests/support/pod_specs.h"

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
    make_quota_cgroup();
    sandbox = std::make_unique<Worker>(sandbox_folder, 0, "pause", ::pause);
    app = std::make_unique<Worker>(app_folder, 0, "app", ::pause);
    node->write(kAddress, id_of("web", "sandbox") + "\r\neth0");
    const std::string objects =
        node->write("objects.json", std::string(kWorkerNode) + running_pod_json("web"));
    options = parse_command_line(Arguments{"run", "--objects", objects, "--node-name", "worker"} +
                                 node->flags())
                  .value();
    start_agent();
    audit_up_to_a_routine_one();
  }

  void TearDown() override {
    if (node && node->layout().v1) {
      node->remove_cgroup(in_cpu_hierarchy(node->top()));
    }
  }

  void start_agent() {
    auditor.reset();
    auto input = std::make_unique<HostInput>(options);
    must(input->start_bpf());
    auditor = std::make_unique<InlineAuditor>(options, std::move(input));
    auditor->audit(now);
  }

  [[nodiscard]] std::string in_cpu_hierarchy(const std::string& folder) const {
    return node->layout().folder_of("cpu") + folder.substr(node->layout().cpuset.size());
  }

  void make_quota_cgroup() const {
    if (node->layout().v1) {
      must(make_folders(in_cpu_hierarchy(app_folder)));
      return;
    }
    for (const std::string& parent :
         {node->top(), node->top() + "/kubepods", node->pod_folder("web")}) {
      write_text(parent + "/cgroup.subtree_control", "+cpuset +cpu");
    }
  }

  void limit_to_half_a_cpu() const {
    write_text(
        in_cpu_hierarchy(app_folder) + (node->layout().v1 ? "/cpu.cfs_quota_us" : "/cpu.max"),
        "50000");
  }

  [[nodiscard]] std::string quota() const {
    const std::optional<CfsQuota>& read = pod().containers.at(id_of("web")).details.quota;
    return read ? read->str() : "not read";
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

TEST_F(RoutineAudit, LeavesAWrittenQuotaToTheNextSweep) {
  ASSERT_EQ(quota(), "max");
  limit_to_half_a_cpu();
  audit();
  EXPECT_EQ(auditor->snapshot().depth, Depth::kLight);
  EXPECT_EQ(quota(), "500m");
}

TEST_F(RoutineAudit, SeesAQuotaThatWasWrittenBeforeItsWatchBegan) {
  start_agent();
  audit();
  ASSERT_EQ(auditor->snapshot().depth, Depth::kFull) << "no sweep has set up the watches yet";
  limit_to_half_a_cpu();
  audit_up_to_a_routine_one();
  EXPECT_EQ(quota(), "500m");
}

TEST_F(RoutineAudit, ReadsASandboxOnceInEightTurns) {
  sandbox.reset();
  for (int turn = 0; turn < 8; ++turn) {
    audit_up_to_a_routine_one();
    EXPECT_EQ(quota(), "max");
  }
  EXPECT_FALSE(pod().containers.at(id_of("web", "sandbox")).has_tasks);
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
