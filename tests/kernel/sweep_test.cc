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

TEST(Audit, IsDueBeforeTheSweepOnlyForAPodThatHoldsCpus) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  LiveNode node;
  node.assign("dpdk", {kPinnedCpu});
  const Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
  auto input = std::make_unique<HostInput>(options);
  must(input->start_bpf());
  InlineAuditor auditor(options, std::move(input));
  Reactor& reactor = auditor.reactor();
  reactor.handle_events(read_clocks(), false);
  auditor.audit(read_clocks());
  auditor.audit(read_clocks());
  const Instant sweep = reactor.next_audit();

  node.make_cgroup(node.top() + "/job");
  node.add_container("web");
  reactor.handle_events(read_clocks(), false);
  EXPECT_TRUE(auditor.snapshot().cgroups.contains(uid_of("web")));
  node.remove_cgroup(node.pod_folder("web"));
  reactor.handle_events(read_clocks(), false);
  EXPECT_FALSE(auditor.snapshot().cgroups.contains(uid_of("web")));
  EXPECT_EQ(reactor.next_audit(), sweep);

  node.add_container("dpdk");
  reactor.handle_events(read_clocks(), false);
  EXPECT_LT(reactor.next_audit(), sweep);
}

// A running pod with a sandbox and an address, and an agent whose clock the test moves.
class Sweep : public testing::Test {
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
    auto input = std::make_unique<HostInput>(options);
    must(input->start_bpf());
    auditor = std::make_unique<InlineAuditor>(options, std::move(input));
    auditor->audit(now);
    audit();
  }

  void TearDown() override {
    if (node && node->layout().v1) {
      node->remove_cgroup(in_cpu_hierarchy(node->top()));
    }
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
    auditor->audit(now);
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

TEST_F(Sweep, SeesWhatNoEventTellsOf) {
  ASSERT_EQ(quota(), "max");
  ASSERT_TRUE(auditor->snapshot().cni.networks.at("pods").unmatched.empty());
  limit_to_half_a_cpu();
  must(write_all(must(open_file(sandbox_folder + "/cpuset.cpus", O_WRONLY)), "cpuset.cpus", "0"));
  sandbox.reset();
  node->write(kAddress, id_of("gone", "sandbox") + "\r\neth0");
  audit();
  EXPECT_EQ(quota(), "500m");
  EXPECT_EQ(pod().containers.at(id_of("web", "sandbox")).cpus, CpuSet{0});
  EXPECT_FALSE(pod().containers.at(id_of("web", "sandbox")).has_tasks);
  EXPECT_EQ(auditor->snapshot().cni.networks.at("pods").unmatched.size(), 1U);
}

// The tree in memory is checked by link counts, which such a swap leaves as they are.
TEST_F(Sweep, SeesAContainerThatTookThePlaceOfAnother) {
  app.reset();
  node->remove_cgroup(app_folder);
  node->make_cgroup(node->pod_folder("web") + "/" + id_of("web", "next"));
  audit();
  EXPECT_TRUE(pod().containers.contains(id_of("web", "next")));
  EXPECT_FALSE(pod().containers.contains(id_of("web")));
}

}  // namespace
}  // namespace cpuwarden::test
