#include <fcntl.h>
#include <sys/file.h>

#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/repairable_node.h"

namespace cpuwarden::test {
namespace {

class Repairing : public testing::Test {
 protected:
  ClockedAuditor& start(const std::string& corrector, const Arguments& more = {}) {
    return agent.emplace(node, node.with_specs() + Arguments{"--correct", corrector} + more);
  }

  RepairableNode node;
  std::optional<ClockedAuditor> agent;
  const std::string cpuset = RepairableNode::file_of("dpdk", "cpuset.cpus");
  const std::string quota = RepairableNode::file_of("web", "cpu.max");
  const std::string address = "var/lib/cni/networks/pods/10.0.0.5";
};

TEST_F(Repairing, AHealthyNodeGetsNoWriteAndNoJournal) {
  start("cpusets,cpu-quota,addresses,tuning").wait(3min);
  EXPECT_TRUE(agent->corrections().empty());
  EXPECT_FALSE(exists(node.path("state/journal.jsonl")));
}

TEST_F(Repairing, AWidenedContainerIsPinnedAgainOnlyAfterTheGrace) {
  node.write(cpuset, "0-7");
  start("cpusets").wait(29s);
  EXPECT_EQ(node.read(cpuset), "0-7");
  agent->wait(2s);
  EXPECT_EQ(node.read(cpuset), "2-3");
  EXPECT_EQ(agent->corrections().at(0).describe(),
            "set the cpuset of container app of pod default/dpdk from 0-7 to 2-3");
  EXPECT_EQ(agent->audit().corrections.at({"cpusets", Outcome::kApplied}), 1U);
  EXPECT_EQ(agent->kinds(), Arguments{});
}

TEST_F(Repairing, EachCorrectorIsOptInByItself) {
  node.write(cpuset, "0-7");
  node.write(quota, "max 50000");
  start("cpu-quota").wait(40s);
  EXPECT_EQ(node.read(cpuset), "0-7");
  EXPECT_EQ(node.read(quota), "25000 50000");
}

TEST_F(Repairing, AWriteThatTheKernelDoesNotKeepIsReportedOnceAndTriedLater) {
  node.remove(cpuset + ".effective");
  node.write(cpuset + ".effective", "0-7");
  start("cpusets").wait(4min);
  const std::vector<Correction> made = agent->corrections();
  ASSERT_EQ(made.size(), 1U);
  EXPECT_EQ(made[0].outcome, Outcome::kNotKept);
  node.write(cpuset, "1");
  agent->wait(1min);
  EXPECT_EQ(node.read(cpuset), "1");
  agent->wait(1min);
  EXPECT_EQ(node.read(cpuset), "2-3");
}

TEST_F(Repairing, ADryRunAndAnIgnoreRuleWriteNothing) {
  node.write(cpuset, "0-7");
  start("cpusets", {"--dry-run"}).wait(2min);
  EXPECT_EQ(agent->corrections().size(), 1U);
  const std::string rules =
      node.write("ignore.yaml",
                 "version: 1\nignore:\n- {kind: cpuset_drift, reason: lab, expires: 2099-01-01}\n");
  start("cpusets", {"--ignore-file", rules}).wait(2min);
  EXPECT_EQ(node.read(cpuset), "0-7");
}

TEST_F(Repairing, AContainerThatTheLedgerForgotIsNotUnpinned) {
  node.release("dpdk");
  node.write(RepairableNode::file_of("web", "cpuset.cpus"), "0-7");
  agent.emplace(node, Arguments{"--correct", "cpusets"}).wait(2min);
  EXPECT_EQ(agent->kinds(), Arguments{"cpuset_drift"});
  EXPECT_EQ(node.read(cpuset), "2-3");
}

TEST_F(Repairing, AFightEndsAfterThreeRoundsAndResumesAfterAnHour) {
  start("cpusets");
  for (int round = 0; round < 5; ++round) {
    node.write(cpuset, "0-7");
    agent->wait(50s);
  }
  EXPECT_EQ(agent->corrections().size(), 3U);
  EXPECT_EQ(agent->kinds(), (Arguments{"cpuset_drift", "correction_contested"}));
  agent->wait(1h);
  EXPECT_EQ(node.read(cpuset), "2-3");
  EXPECT_EQ(agent->kinds(), Arguments{});
}

TEST_F(Repairing, AWeightIsPutRightWithTheQuotasAndUnderCrunInTheOuterCgroup) {
  node.set_spec("web", R"({"requests":{"cpu":"500m"},"limits":{"cpu":"500m"}})");
  const std::string inner = RepairableNode::file_of("web", "container");
  const std::string weight = RepairableNode::file_of("web", "cpu.weight");
  node.add_cgroup(inner, cpus("0-1,4-7"));
  node.write(RepairableNode::file_of("web", "cgroup.procs"), "");
  node.write(inner + "/cpu.weight", "100");
  node.write(weight, "9000");
  start("cpusets").wait(40s);
  EXPECT_EQ(agent->kinds(), Arguments{"cpu_weight_drift"});
  start("cpu-quota").wait(40s);
  EXPECT_EQ(node.read(weight), "20");
  EXPECT_EQ(node.read(inner + "/cpu.weight"), "100");
}

TEST_F(Repairing, UnderCrunTheQuotaIsWrittenWhereItIsWrong) {
  const std::string inner = RepairableNode::file_of("web", "container");
  node.add_cgroup(inner, cpus("0-1,4-7"));
  node.write(RepairableNode::file_of("web", "cgroup.procs"), "");
  node.write(inner + "/cpu.max", "max 100000");
  node.write(quota, "10000 100000");
  start("cpu-quota").wait(40s);
  EXPECT_EQ(node.read(quota), "50000 100000");
  EXPECT_EQ(node.read(inner + "/cpu.max"), "max 100000");
}

TEST_F(Repairing, OnlyTheLeakedAddressGoesAndNeverWhileHostLocalHoldsItsLock) {
  node.leak_address("10.0.0.5");
  node.hold("pods", "10.0.0.6", "podman");
  node.cache("pods", "podman", "eth0", "");
  std::optional lock = must(open_file(node.path("var/lib/cni/networks/pods/lock"), O_RDONLY));
  flock(lock->get(), LOCK_EX);
  start("addresses").wait(3min);
  EXPECT_TRUE(exists(node.path(address)));
  EXPECT_EQ(agent->corrections().at(0).outcome, Outcome::kBusy);
  lock.reset();
  agent->wait(20s);
  EXPECT_EQ(output_of({"env", "LC_ALL=C", "ls", node.path("var/lib/cni/networks/pods")}),
            "10.0.0.2\n10.0.0.6\nlast_reserved_ip.0\nlock\n");
}

TEST_F(Repairing, AnAddressWithNoRecordGoesOnlyIfTheApiShowsItsNetworkToBeThePods) {
  node.remove("etc/cni");
  node.hold("pods", "10.0.0.5", "gone");
  start("addresses").wait(3min);
  EXPECT_EQ(agent->kinds(), Arguments{"ip_leaked"});
  EXPECT_TRUE(exists(node.path(address)));

  std::string objects = node.read("objects.json");
  const std::string_view status = R"("status":{)";
  objects.insert(objects.rfind(status) + status.size(), R"("podIPs":[{"ip":"10.0.0.2"}],)");
  node.write("objects.json", objects);
  start("addresses").wait(3min);
  EXPECT_FALSE(exists(node.path(address)));
}

TEST_F(Repairing, WritesKeepToTheRateLimit) {
  for (int i = 0; i < 200; ++i) {
    node.leak_address(fmt::format("10.0.1.{}", i));
  }
  start("addresses").wait(60s);
  EXPECT_EQ(agent->corrections().size(), 32U);
  agent->wait(50s);
  EXPECT_EQ(agent->corrections().size(), 96U);
  agent->wait(1min);
  EXPECT_EQ(agent->corrections().size(), 72U);
}

TEST_F(Repairing, MasksLoseThePinnedCpusAndGetThemBackEvenFromALaterAgent) {
  const std::string rps = "sys/class/net/eth0/queues/rx-0/rps_cpus";
  node.write(RepairableNode::kIrqMask, "2");
  node.write(RepairableNode::kWorkqueues, "ff");
  node.write(rps, "0e");
  start("tuning").wait(40s);
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "0");
  EXPECT_EQ(CpuSet::parse_mask(node.read(RepairableNode::kWorkqueues)), cpus("0-1,4-7"));
  EXPECT_EQ(CpuSet::parse_mask(node.read(rps)), cpus("1"));

  node.write(rps, "10");
  node.release("dpdk");
  start("tuning").wait(40s);
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "0") << "its container still runs there";
  node.remove_cgroup("dpdk");
  agent->wait(20s);
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "2");
  EXPECT_EQ(CpuSet::parse_mask(node.read(RepairableNode::kWorkqueues)), cpus("0-7"));
  EXPECT_EQ(node.read(rps), "10");
}

TEST_F(Repairing, TheInterruptOfAnInterfaceThatIsInAPodStays) {
  node.write(RepairableNode::kIrqMask, "2");
  node.write("sys/bus/pci/devices/0000:3b:00.1/msi_irqs/24", "");
  node.make_folder("sys/bus/pci/devices/0000:3b:00.1/net");
  start("tuning").wait(40s);
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "2");
}

TEST_F(Repairing, InterruptsAreLeftToCrioOnceItSteersThemForAPod) {
  node.write(RepairableNode::kIrqMask, "2");
  node.write(RepairableNode::kWorkqueues, "ff");
  node.remove(RepairableNode::file_of("dpdk", ""));
  node.add_cgroup(fmt::format("{}/crio-{}.scope", NodeFiles::cgroup_of("dpdk"), id_of("dpdk")),
                  cpus("2-3"));
  std::string pod =
      running_pod_json("dpdk", "{}", R"(,"annotations":{"irq-load-balancing.crio.io":"disable"})");
  pod.insert(pod.find(R"("nodeName")"), R"("runtimeClassName":"performance",)");
  node.write("objects.json", std::string(kWorkerNode) + pod + running_pod_json("web"));
  start("tuning").wait(40s);
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "2");
  EXPECT_NE(node.read(RepairableNode::kWorkqueues), "ff");
}

TEST_F(Repairing, AMaskKeepsNoPinnedCpuAndNoneOfTheHostsPartition) {
  node.write("sys/fs/cgroup/cpuset.cpus.isolated", "1");
  node.write(RepairableNode::kIrqMask, "0-7");
  node.write("proc/irq/24/effective_affinity_list", "2");
  node.write(RepairableNode::kWorkqueues, "0e");
  node.write("var/lib/kubelet/config.yaml",
             "kind: KubeletConfiguration\ncpuManagerPolicy: static\nreservedSystemCPUs: 0-1\n");
  start("tuning").wait(2min);
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "0,4-7");
  EXPECT_EQ(CpuSet::parse_mask(node.read(RepairableNode::kWorkqueues)), CpuSet{0});
  EXPECT_EQ(agent->corrections().size(), 2U);
}

TEST_F(Repairing, AQuotaThatNoLimitExplainsIsReportedAndNeverLifted) {
  node.set_spec("web", "{}");
  start("cpu-quota").wait(2min);
  EXPECT_EQ(agent->kinds(), Arguments{"cpu_quota_drift"});
  EXPECT_EQ(node.read(quota), "50000 100000");
}

TEST_F(Repairing, APinnedContainersQuotaFollowsTheKubeletsGateAndElseItsVersion) {
  const std::string own = RepairableNode::file_of("dpdk", "cpu.max");
  for (const auto& [flags, version, wanted] :
       {std::tuple{"", "v1.34.0", "max"},
        {"", "v1.32.0", "200000"},
        {"", "", "1000"},
        {"--feature-gates=DisableCPUQuotaWithExclusiveCPUs=false", "v1.34.0", "200000"},
        {"--feature-gates=PodLevelResourceManagers=false", "v1.34.0", "max"}}) {
    node.write(own, "1000 100000");
    node.write(
        "objects.json",
        fmt::format(
            R"({{"apiVersion":"v1","kind":"Node","metadata":{{"name":"worker"}},"status":{{"nodeInfo":{{"kubeletVersion":"{}"}}}}}})",
            version) +
            running_pod_json("dpdk", R"({"limits":{"cpu":"2"}})"));
    start("cpu-quota",
          {"--kubelet.flags", std::string("--config=/var/lib/kubelet/config.yaml ") + flags})
        .wait(40s);
    EXPECT_EQ(node.read(own), wanted + std::string(" 100000")) << flags << version;
  }
}

TEST_F(Repairing, AContainerThatSharesItsPodsCpusGetsItsLimitBack) {
  node.write(
      "var/lib/kubelet/cpu_manager_state",
      fmt::format(
          R"({{"policyName":"static","defaultCpuSet":"0-1,4-7","entries":{{"{0}":{{"app":"2-3"}}}},"podEntries":{{"{0}":{{"cpuSet":"2-3"}}}},"checksum":0}})",
          uid_of("dpdk")));
  node.write("objects.json",
             std::string(kWorkerNode) + running_pod_json("dpdk", R"({"limits":{"cpu":"1500m"}})"));
  node.write(RepairableNode::file_of("dpdk", "cpu.max"), "max 100000");
  start("cpu-quota").wait(40s);
  EXPECT_EQ(node.read(RepairableNode::file_of("dpdk", "cpu.max")), "150000 100000");
}

}  // namespace
}  // namespace cpuwarden::test
