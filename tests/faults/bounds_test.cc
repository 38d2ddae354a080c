// What can grow without end on a real node stays within a cap on memory.
#include "agent/daemon/node/saved_findings.h"
#include "agent/findings/finding_collector.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/footprint.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {
namespace {

Arguments capped_at(std::size_t mebibytes) {
  return {"prlimit", fmt::format("--data={}", mebibytes * kMebibyte)};
}

class Orphans : public testing::Test {
 protected:
  void leave_cgroups(int count) {
    for (int i = 0; i < count; ++i) {
      node.make_folder(NodeFiles::cgroup_of(std::to_string(i)));
    }
  }

  [[nodiscard]] Arguments flags() const {
    const std::string objects =
        node.write("objects.json", std::string(kWorkerNode) + running_pod_json("web"));
    return node.flags() + Arguments{"--objects", objects, "--node-name", "worker", "--bpf", "off"};
  }

  NodeFiles node;
};

TEST_F(Orphans, TwentyThousandAreCountedIn64Megabytes) {
  leave_cgroups(20'000);
  const Agent agent(flags() + Arguments{"--grace", "0", "--log.level", "debug"}, capped_at(64));
  ASSERT_TRUE(
      eventually([&] { return agent.err().find("audited") != agent.err().rfind("audited"); }));
  EXPECT_EQ(agent.metric("findings", {"cgroup_orphaned"}), 20'000);
  const Document report = agent.report();
  EXPECT_EQ(findings_of(report, "cgroup_orphaned").size(), FindingCollector::kMostDetailed);
  EXPECT_EQ(report["omitted_findings"].items().at(0)["count"].integer(), 19'000);
  EXPECT_LT(must(file_info(node.path("state/findings.json"))).size, kMebibyte);
  EXPECT_LT(status_megabytes(agent.pid(), "VmHWM:"), 64);
  fmt::print("{:.1f} MB at most\n", status_megabytes(agent.pid(), "VmHWM:"));
}

TEST_F(Orphans, AFileOfSixtyThousandOpensWhole) {
  constexpr int kCount = 60'000;
  leave_cgroups(kCount);
  Findings saved;
  for (int i = 0; i < kCount; ++i) {
    const std::string uid = uid_of(std::to_string(i));
    saved.push_back({.kind = Kind::kCgroupOrphaned,
                     .subject = uid,
                     .pod_uid = uid,
                     .message = std::string(400, 'm'),
                     .since = WallTime(24h)});
  }
  must(save_findings(node.path("state"), node.read("proc/sys/kernel/random/boot_id"), saved));
  ASSERT_GT(must(file_info(node.path("state/findings.json"))).size, 2 * kFileLimit);

  // Within this grace, only restored findings can be open.
  const Agent agent(flags() + Arguments{"--grace", "1h"}, capped_at(256));
  EXPECT_EQ(agent.metric("findings", {"cgroup_orphaned"}), kCount);
  const Document report = agent.report();
  EXPECT_EQ(findings_of(report, "cgroup_orphaned").at(0)["since"].text(), rfc3339(WallTime(24h)));
  EXPECT_FALSE(agent.err().contains("finding closed"));
}

TEST(InterruptTable, OfFiveHundredCpusAndFourThousandDevicesFitsIn64Megabytes) {
  constexpr int kCpus = 512;
  NodeFiles node(kCpus);
  node.pin("dpdk", cpus("4-511"));
  std::string table;
  std::string counts;
  for (int cpu = 0; cpu < kCpus; ++cpu) {
    table += fmt::format("{:>11}", fmt::format("CPU{}", cpu));
    counts += fmt::format("{:>11}", 1);
  }
  for (int line = 0; line < 4000; ++line) {
    table += fmt::format("\n{0:>4}:{1} PCI-MSIX edge mlx5_comp{0}@pci:0000:3b:00.0", line, counts);
  }
  node.write("proc/interrupts", table + "\n");
  const Agent agent(node.flags() + Arguments{"--bpf", "off", "--log.level", "debug"},
                    capped_at(64));
  ASSERT_TRUE(
      eventually([&] { return agent.err().find("audited") != agent.err().rfind("audited"); }));
  EXPECT_EQ(agent.metric("cpu_interrupts_total", {R"(cpu="511")", "device"}), 4000);
  EXPECT_LT(status_megabytes(agent.pid(), "VmHWM:"), 64);
  fmt::print("{:.1f} MB at most\n", status_megabytes(agent.pid(), "VmHWM:"));
}

TEST(LargePod, OfTenThousandContainersAndResourcesIsReadIn64Megabytes) {
  const Scratch folder;
  const std::string objects = folder.write("objects.json", large_pod_json(10'000));
  const Finished finished =
      run(capped_at(64) + Arguments{cpuwarden_binary(), "cluster", "--once", "--objects", objects});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(mentions(finished.out, "example.com/r0"));
}

}  // namespace
}  // namespace cpuwarden::test
