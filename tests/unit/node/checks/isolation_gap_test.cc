#include <fmt/ranges.h>
#include <sys/stat.h>

#include "agent/base/text.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {
namespace {

// CPUs 2-3 are pinned and tickless, and every setting keeps host work off them.
class IsolationGap : public testing::Test, protected NodeFiles {
 protected:
  IsolationGap() {
    pin("dpdk", cpus("2-3"));
    write("proc/cmdline", "ro nohz_full=2-3 password=hunter2\n");
    write("sys/devices/system/cpu/nohz_full", "2-3\n");
    write("sys/devices/system/cpu/isolated", "\n");
    write("sys/devices/virtual/workqueue/cpumask", "f3\n");
    write("proc/irq/default_smp_affinity", "f3\n");
    write("sys/class/net/eth0/queues/rx-0/rps_cpus", "00\n");
    write("proc/1/status", "Name:\tsystemd\nCpus_allowed_list:\t0-1\n");
    write("proc/sys/kernel/sched_rt_runtime_us", "-1\n");
    write("etc/default/irqbalance", "IRQBALANCE_BANNED_CPULIST=2-3\n");
    steer(24, "eth0-rx-0", "0");
  }

  void steer(int irq, const std::string& handler, const std::string& list) const {
    make_folder(fmt::format("proc/irq/{}/{}", irq, handler));
    write(fmt::format("proc/irq/{}/smp_affinity", irq), "ff\n");
    write(fmt::format("proc/irq/{}/effective_affinity_list", irq), list + "\n");
  }

  // Each row is an interrupt's number, and its count on each of the eight CPUs.
  void count(const std::map<int, std::array<int, 8>>& rows) const {
    std::string table = "  CPU0 CPU1 CPU2 CPU3 CPU4 CPU5 CPU6 CPU7\n";
    for (const auto& [irq, counts] : rows) {
      table += fmt::format("{}: {} PCI-MSI device\n", irq, fmt::join(counts, " "));
    }
    write("proc/interrupts", table);
  }

  [[nodiscard]] std::string remedy_of(const std::string& resource,
                                      const Arguments& more = {}) const {
    const Document report = must(Document::parse(
        command(Arguments{"check", "--grace", "0", "--output", "json"} + flags() + more).out));
    for (const Json gap : findings_of(report, "isolation_gap")) {
      if (gap["resource"].text() == resource) {
        return gap["remedy"].dump();
      }
    }
    return "no gap";
  }

  void untune() const {
    write("proc/cmdline", "ro\n");
    write("sys/devices/system/cpu/nohz_full", "(null)\n");
    write("sys/devices/virtual/workqueue/cpumask", "ff\n");
    write("proc/irq/default_smp_affinity", "ff\n");
    write("proc/1/status", "Name:\tsystemd\nCpus_allowed_list:\t0-7\n");
    write("proc/sys/kernel/sched_rt_runtime_us", "950000\n");
    write("etc/default/irqbalance", "#IRQBALANCE_BANNED_CPULIST=\n");
    write("sys/class/net/eth0/queues/rx-0/rps_cpus", "ff\n");
    steer(24, "eth0-rx-0", "2");
  }

  static Finished command(const Arguments& arguments) {
    return run(Arguments{cpuwarden_binary()} + arguments);
  }

  // As "RESOURCE SEVERITY CPUS", sorted.
  static Arguments gaps_with(const Arguments& arguments) {
    const Document report = must(Document::parse(
        command(Arguments{"check", "--grace", "0", "--output", "json"} + arguments).out));
    Arguments found;
    for (const Json gap : findings_of(report, "isolation_gap")) {
      found.push_back(fmt::format("{} {} {}", gap["resource"].text(), gap["severity"].text(),
                                  gap["cpus"].text()));
    }
    std::ranges::sort(found);
    return found;
  }

  [[nodiscard]] Arguments gaps(const Arguments& more = {}) const {
    return gaps_with(flags() + more);
  }
};

TEST_F(IsolationGap, ATunedNodeHasNone) {
  EXPECT_EQ(gaps(), Arguments{});
  const Finished shown = command(Arguments{"isolation"} + flags());
  EXPECT_EQ(shown.status, 0);
  EXPECT_EQ(shown.out.find("unknown"), shown.out.rfind("unknown")) << shown.out;
  EXPECT_TRUE(mentions(shown.out, "tick                  unknown  only `run`"));
}

TEST_F(IsolationGap, EachSettingThatDriftsOnATunedNodeIsAWarning) {
  for (const auto& [file, text, gap] : std::vector<std::array<std::string, 3>>{
           {"sys/devices/virtual/workqueue/cpumask", "ff", "workqueue warning 2-3"},
           {"proc/irq/default_smp_affinity", "f7", "default_irq_affinity warning 2"},
           {"proc/irq/24/effective_affinity_list", "3", "irq_affinity warning 3"},
           {"etc/default/irqbalance", "IRQBALANCE_BANNED_CPULIST=-", "irqbalance warning 2-3"},
           {"etc/default/irqbalance",
            "IRQBALANCE_BANNED_CPULIST=2-3\r\nIRQBALANCE_BANNED_CPUS=\"4\"\r\n",
            "irqbalance warning 3"},
           {"sys/class/net/eth0/queues/rx-0/rps_cpus", "0c", "rps warning 2-3"},
           {"proc/1/status", "Name:\tsystemd\nCpus_allowed_list:\t0-7", "systemd warning 2-3"}}) {
    const std::string tuned = read(file);
    write(file, text);
    EXPECT_EQ(gaps(), Arguments{gap});
    EXPECT_EQ(command(Arguments{"isolation"} + flags()).status, 1);
    write(file, tuned);
  }
  write(cgroup_of("dpdk") + "/cpuset.cpus.partition",
        "isolated invalid (Parent is not a partition root)\n");
  EXPECT_EQ(gaps(), Arguments{"partition warning 2-3"});
}

TEST_F(IsolationGap, AnUntunedNodeGetsAdviceAndNoWarningUntilAPodHasABudget) {
  untune();
  EXPECT_EQ(gaps(),
            (Arguments{"default_irq_affinity info 2-3", "irq_affinity info 2",
                       "irqbalance info 2-3", "nohz_full info 2-3", "rps info 2-3",
                       "rt_throttling info 2-3", "systemd info 2-3", "workqueue info 2-3"}));
  const Finished shown = command(Arguments{"isolation"} + flags());
  EXPECT_EQ(shown.status, 0);
  EXPECT_TRUE(mentions(shown.out, "Run:  echo 1 > /sys/devices/virtual/workqueue/cpumask\n"));
  EXPECT_TRUE(mentions(shown.out, "rcu_nocbs=1-7"));
  const std::string objects = write(
      "objects.json",
      std::string(kWorkerNode) +
          running_pod_json("dpdk", "{}", R"(,"annotations":{"cpuwarden.dev/max-stall":"1ms"})"));
  const Arguments with_budget = gaps({"--objects", objects, "--node-name", "worker"});
  EXPECT_EQ(std::ranges::count_if(with_budget,
                                  [](const std::string& gap) { return gap.contains("warning"); }),
            8);
}

TEST_F(IsolationGap, InterruptsThatCannotOrMustNotMoveAreNone) {
  steer(0, "timer", "2");
  steer(30, "nvme0q3", "2");
  steer(31, "vfio-msix[0](0000:3b:02.0)", "3");
  steer(32, "some-hba", "3");
  chmod(path("proc/irq/32/smp_affinity").c_str(), 0444);
  write("proc/irq/33/smp_affinity_list", "0-7\n");  // it has no handler
  steer(34, "iavf-net1-TxRx-0", "2");
  write("sys/bus/pci/devices/0000:3b:02.1/msi_irqs/34", "msix\n");
  write(
      "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
      fmt::format(
          R"({{"Data":{{"PodDeviceEntries":[{{"PodUID":"{}","ResourceName":"intel.com/vf","DeviceIDs":{{"0":["0000:3b:02.1"]}}}}]}}}})",
          uid_of("dpdk")));
  EXPECT_EQ(gaps(), Arguments{});
}

TEST_F(IsolationGap, WhatTuningProfilesKeepByDesignIsOnlyAdvice) {
  write("proc/sys/kernel/sched_rt_runtime_us", "950000\n");
  write("sys/devices/system/cpu/isolated", "2-5\n");
  write("proc/cmdline", "nohz_full=2-3 tuned.non_isolcpus=03 systemd.cpu_affinity=0,1\n");
  write("proc/irq/default_smp_affinity", "ff\n");
  EXPECT_EQ(gaps(), (Arguments{"default_irq_affinity info 2-3", "isolcpus info 4-5",
                               "rt_throttling info 2-3"}));
}

TEST_F(IsolationGap, AStoppedIrqbalanceOrItsDefaultBanIsNone) {
  write("etc/default/irqbalance", "");
  EXPECT_EQ(gaps(), Arguments{});
  write("etc/default/irqbalance", "IRQBALANCE_BANNED_CPULIST=-\n");
  make_folder("sys/fs/cgroup/system.slice");
  EXPECT_EQ(gaps(), Arguments{});
}

TEST_F(IsolationGap, AMissingFileIsUnknownAndAnUnreadableOneIsAnError) {
  remove("sys/devices/virtual/workqueue/cpumask");
  const Finished missing = command(Arguments{"isolation", "--output", "json"} + flags());
  EXPECT_EQ(missing.status, 0);
  EXPECT_TRUE(mentions(missing.out, R"("resource":"workqueue","state":"unknown")"));
  write("sys/devices/virtual/workqueue/cpumask", "garbage\n");
  const Finished damaged = command(Arguments{"isolation"} + flags());
  EXPECT_EQ(damaged.status, 2);
  EXPECT_TRUE(mentions(damaged.out, "mask"));
}

TEST_F(IsolationGap, ACaptureShowsTheSameAndHoldsNoBootParameter) {
  untune();
  write("proc/cmdline", "ro password=hunter2\n");
  for (const Arguments& how : {Arguments{}, Arguments{"--anonymize"}}) {
    const Scratch copy;
    ASSERT_EQ(command(Arguments{"capture", copy.path("node.tar.gz")} + flags() + how).status, 0);
    output_of({"tar", "-C", copy.root(), "-xf", copy.path("node.tar.gz")});
    EXPECT_EQ(gaps_with({"--path.rootfs", copy.root()}), gaps());
    EXPECT_EQ(run({"grep", "-r", "hunter2", copy.root()}).status, 1);
  }
}

TEST_F(IsolationGap, AnInterruptIsOneOnlyIfItFiresThereWhateverItsMaskSays) {
  steer(24, "eth0-rx-0", "2");
  count({{24, {900}}});
  EXPECT_EQ(gaps(), Arguments{});
  count({{24, {0, 0, 900}}});
  EXPECT_TRUE(mentions(remedy_of("irq_affinity"), "steer-irqs"));
  write("proc/irq/24/smp_affinity_list", "0-1\n");
  EXPECT_TRUE(mentions(remedy_of("irq_affinity"), "free-irq-vectors"));
  count({{24, {900, 0, 900}}});  // its move is only pending
  EXPECT_EQ(gaps(), Arguments{});
}

TEST_F(IsolationGap, AVectorForEachCpuIsTheKernelsUnlessItsDriverOnlyHintsOrIsANetworks) {
  const auto spread = [&](const std::string& name) {
    for (int cpu = 0; cpu < 8; ++cpu) {
      remove(fmt::format("proc/irq/{}", 60 + cpu));
      steer(60 + cpu, fmt::format("{}{}", name, cpu), std::to_string(cpu));
      write(fmt::format("proc/irq/{}/smp_affinity_list", 60 + cpu), std::to_string(cpu));
    }
  };
  spread("raid-msix");
  EXPECT_EQ(gaps(), Arguments{});
  write("proc/irq/62/affinity_hint", "04\n");
  EXPECT_EQ(gaps(), Arguments{"irq_affinity warning 2"});
  spread("ens1-TxRx-");
  EXPECT_EQ(gaps(), Arguments{"irq_affinity warning 2-3"});
  make_folder("sys/bus/pci/devices/0000:3b:02.0/net");  // its interface is inside a pod
  write("sys/bus/pci/devices/0000:3b:02.0/msi_irqs/62", "msix\n");
  EXPECT_EQ(gaps(), Arguments{"irq_affinity warning 3"});
}

TEST_F(IsolationGap, EveryPopulatedCgroupOutsideThePodsIsHostWork) {
  write("proc/1/status", "Name:\tsystemd\nCpus_allowed_list:\t0-7\n");
  write("sys/fs/cgroup/system.slice/cpuset.cpus.effective", "0-1\n");
  write("sys/fs/cgroup/machine.slice/cgroup.events", "populated 0\n");
  EXPECT_EQ(gaps(), Arguments{});
  write("sys/fs/cgroup/runtime.slice/cpuset.cpus.effective", "0-2\n");
  EXPECT_EQ(gaps(), Arguments{"systemd warning 2"});
  EXPECT_TRUE(mentions(remedy_of("systemd"),
                       R"("command":"systemctl set-property -- runtime.slice AllowedCPUs=0",)"
                       R"("undo":"systemctl set-property -- runtime.slice AllowedCPUs=0-2")"));
  write("sys/fs/cgroup/runtime.slice/cgroup.subtree_control", "cpuset cpu\n");
  write("sys/fs/cgroup/runtime.slice/kubelet.service/cpuset.cpus.effective", "0\n");
  EXPECT_EQ(gaps(), Arguments{});
}

TEST_F(IsolationGap, IrqbalancesSettingsAreReadAsItReadsThem) {
  write("etc/default/irqbalance", "IRQBALANCE_BANNED_CPULIST=\"\"\n");
  EXPECT_EQ(gaps(), Arguments{});
  write("etc/default/irqbalance", "IRQBALANCE_BANNED_CPUS=0xc\n");
  EXPECT_TRUE(mentions(remedy_of("irqbalance"), "IRQBALANCE_BANNED_CPUS=fe >> /etc/default/"));
  write("usr/lib/systemd/system/irqbalance.service",
        "[Service]\nEnvironmentFile=-/etc/default/irqbalance\nEnvironmentFile=-/etc/site.env\n"
        "ExecStart=/usr/sbin/irqbalance\n");
  write("etc/site.env", "IRQBALANCE_BANNED_CPUS=c\n");
  EXPECT_EQ(gaps(), Arguments{});
}

TEST_F(IsolationGap, ASettingThatCannotBeReadBlindsOnlyItselfAndKeepsItsFinding) {
  write("sys/devices/virtual/workqueue/cpumask", "ff\n");
  write("proc/irq/default_smp_affinity", "ff\n");
  Agent agent(flags() + Arguments{"--grace", "0", "--bpf", "off"});
  agent.await_finding("isolation_gap", "workqueue");
  write("sys/devices/virtual/workqueue/cpumask", "garbage\n");
  write("proc/irq/default_smp_affinity", "f3\n");
  EXPECT_TRUE(mentions(agent.get("/api/v1/isolation?reread=true").body,
                       R"("resource":"workqueue","state":"unknown")"));
  const Document report = agent.report();
  ASSERT_EQ(findings_of(report, "isolation_gap").size(), 1U);
  EXPECT_EQ(findings_of(report, "isolation_gap").at(0)["resource"].text(), "workqueue");
  EXPECT_EQ(report["sources"]["isolation"]["state"].text(), "error");
}

TEST_F(IsolationGap, AValueThatIsRarelyReadShowsItsAgeAndIsReadAgainOnRequest) {
  const Agent agent(flags() + Arguments{"--grace", "0", "--bpf", "off"});
  write("proc/sys/kernel/sched_rt_runtime_us", "950000\n");
  std::ignore = agent.get("/api/v1/preflight");  // which waits for an audit
  EXPECT_TRUE(mentions(agent.get("/api/v1/isolation").body,
                       R"("rt_throttling","state":"ok","age_seconds")"));
  EXPECT_TRUE(mentions(agent.get("/api/v1/isolation?reread=true").body,
                       R"("rt_throttling","state":"gap")"));
}

TEST_F(IsolationGap, TheKernelDecidesWhichSettingsAndParametersCount) {
  untune();
  write("proc/sys/kernel/osrelease", "6.1.0-40-amd64\n");
  EXPECT_FALSE(remedy_of("workqueue").contains("unbound_cpus"));
  EXPECT_TRUE(mentions(remedy_of("rt_throttling"), "sched_rt_runtime_us=950000"));
  write("proc/sys/kernel/osrelease", "6.12.48+deb13-amd64\n");
  EXPECT_TRUE(mentions(remedy_of("workqueue"), "workqueue.unbound_cpus=0"));
  EXPECT_EQ(remedy_of("rt_throttling"), "no gap");
  write("proc/cmdline", "nohz_full=2-3\n");
  remove("sys/devices/system/cpu/nohz_full");
  EXPECT_TRUE(mentions(remedy_of("nohz_full"), "change-kernel"));
}

TEST_F(IsolationGap, NoWriteIsAdvisedThatAnotherTunerWouldUndo) {
  untune();
  EXPECT_TRUE(mentions(remedy_of("irq_affinity"), "ban-in-irqbalance"));
  write("etc/tuned/active_profile", "cpu-partitioning\n");
  for (const char* resource : {"irq_affinity", "irqbalance", "workqueue", "rps"}) {
    EXPECT_TRUE(mentions(remedy_of(resource), R"("command":"")"));
  }
}

TEST_F(IsolationGap, AnIdleStateIsOneIfItIsEnteredAndTakesLongerToLeaveThanTheBudget) {
  const std::string cpu = "sys/devices/system/cpu/cpu2/";
  write(cpu + "power/pm_qos_resume_latency_us", "0\n");
  write(cpu + "cpuidle/state3/latency", "170\n");
  write(cpu + "cpuidle/state3/usage", "0\n");
  const Arguments tight = {"--stalls.budget", "100us"};
  const auto says_gap = [&](const Arguments& more) {
    return command(Arguments{"isolation"} + flags() + more).out.contains("echo 100 > ");
  };
  EXPECT_FALSE(says_gap(tight));
  write(cpu + "cpuidle/state3/usage", "12\n");
  EXPECT_TRUE(says_gap(tight));
  for (const Arguments& lax : {Arguments{}, Arguments{"--stalls.budget", "200us"}}) {
    EXPECT_EQ(command(Arguments{"isolation"} + flags() + lax).status, 0);
  }
  write(cpu + "power/pm_qos_resume_latency_us", "100\n");
  EXPECT_FALSE(says_gap(tight));
}

}  // namespace
}  // namespace cpuwarden::test
