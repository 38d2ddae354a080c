#include "agent/client/diagnosis/diagnosis.h"

#include <algorithm>

#include "tests/support/expect.h"
#include "tests/support/explained_scene.h"
#include "tests/support/node_files.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {
namespace {

class Explaining : public testing::Test, protected ExplainedScene {};

TEST_F(Explaining, AllClearTakesTwoReadings) {
  EXPECT_EQ(explain().rating, Rating::kUnknown);
  EXPECT_TRUE(mentions(diagnosis.conclusion, "Not measured: run delay, intruders, interrupts."));
  EXPECT_EQ(explain().rating, Rating::kOk) << diagnosis.conclusion;
  EXPECT_TRUE(mentions(diagnosis.conclusion, "All clear"));
}

TEST_F(Explaining, NoSourceIsLostWithoutLosingTheAllClear) {
  audit();
  for (const Source source : {Source::kBpf, Source::kCgroups, Source::kTopology, Source::kCpufreq,
                              Source::kKubeletCpu, Source::kInterrupts, Source::kNumaMemory}) {
    for (const auto& lost : {SourceStatus::absent("gone"), SourceStatus::error("broken")}) {
      sources[source] = lost;
      EXPECT_EQ(explain().rating, Rating::kUnknown) << name_of(source);
      EXPECT_FALSE(diagnosis.conclusion.contains("All clear"));
      sources[source] = SourceStatus::ok();
      audit().audit();
      ASSERT_EQ(explain().rating, Rating::kOk) << diagnosis.conclusion;
    }
  }
}

TEST_F(Explaining, NorIsAnyOneReading) {
  audit();
  details("dpdk").quota.reset();
  details("dpdk").anonymous.clear();
  cgroups[uid_of("dpdk")].containers[id_of("dpdk")].cpus.reset();
  cpufreq.erase(3);
  interrupts.erase(3);
  loads[2] = {{kUnknown, 1}};
  demands.erase("dpdk");
  explain();
  for (const char* id :
       {"cpus", "memory", "epp", "throttling", "run_delay", "intruders", "interrupts"}) {
    EXPECT_EQ(rating_of(id), "unknown") << id;
  }
}

TEST_F(Explaining, AKernelThatCountsNoDelayGivesNoVerdictOnIt) {
  demands["web"].waiting = 0;
  audit();
  explain();
  EXPECT_EQ(rating_of("run_delay"), "unknown");
}

TEST_F(Explaining, AStuckAgentKnowsNothing) {
  audit().audit();
  now.monotonic += 1min;
  EXPECT_TRUE(mentions(diagnose(machine(), pod("dpdk")).conclusion, "has read nothing for 60s"));
}

TEST_F(Explaining, APodThatDoesNotRunIsNotClear) {
  bind("pending");
  EXPECT_TRUE(mentions(explain("pending").conclusion, "no container of the pod is running"));
}

TEST_F(Explaining, CpusAreNotWatchedWithinTheGrace) {
  settings.grace = 5min;
  cpu_ledger.age = 0s;
  audit();
  explain();
  EXPECT_EQ(rating_of("intruders"), "unknown");
}

TEST_F(Explaining, ASharedPodIsNeverAllClearButItsQueueIsACause) {
  audit();
  EXPECT_EQ(explain("web").rating, Rating::kUnknown);
  EXPECT_EQ(rating_of("run_delay"), "ok");
  details("web").quota = CfsQuota{.quota_us = 50'000};
  demands["web"].waiting = 0.4;
  EXPECT_EQ(explain("web").cause, "run_delay");
  EXPECT_TRUE(mentions(diagnosis.conclusion, "waited 6s for a CPU in 15s in the shared pool"));
  EXPECT_EQ(rating_of("throttling"), "unknown");
}

TEST_F(Explaining, AnIntruderIsTheCauseAndTheDelayItsEffect) {
  audit();
  intrude(kKernel, 1ms, 1ms);
  intrude(kPod, 6s, 8ms);
  stall_by({.name = "hog", .by = kPod, .origin = "default/web"}, 6s);
  loads[2] = {{kOwner, 0.6}, {kPod, 0.4}};
  demands["dpdk"] = {1.6, 0.4};
  EXPECT_EQ(explain().cause, "intruders");
  EXPECT_EQ(diagnosis.conclusion,
            "Likeliest cause: It lost 6s in 60s (10% of a CPU) to hog (pod default/web) on CPU 2.");
  EXPECT_EQ(rating_of("run_delay"), "note");

  explain("dpdk", "core_intruded");
  EXPECT_EQ(rating_of("intruders"), "ignored");
}

TEST_F(Explaining, AnIntruderWhileThePodSleepsIsNoCause) {
  audit();
  intrude(kHost, 13s, 2s);
  EXPECT_EQ(explain().cause, "");
  EXPECT_EQ(rating_of("intruders"), "note");
  EXPECT_TRUE(diagnosis.conclusion.starts_with("Nothing explains it")) << diagnosis.conclusion;
  EXPECT_EQ(diagnosis.remedy.command, "");
}

TEST_F(Explaining, TheCommandIsForTheCauseThatIsNamedAndNotForOneThatHasStopped) {
  audit();
  settings.stall_budget = 1ms;
  stall_by({.name = "backup", .by = kHost, .origin = "backup.service"}, 0s, 2s, 3min);
  stall_by({.name = "containerd", .by = kHost, .origin = "containerd.service"}, 4s, 4ms);
  EXPECT_TRUE(mentions(explain().conclusion, "to containerd (containerd.service)"));
  EXPECT_TRUE(mentions(diagnosis.remedy.command, "containerd.service"));
  const Finding finding = one("pod_stalled");
  EXPECT_EQ(finding.culprit, diagnosis.lost_time.culprit);
  EXPECT_EQ(finding.remedy.command, diagnosis.remedy.command);
}

// The same poller on a node that records neither stalls nor waits.
class ExplainingByCounters : public Explaining {
 protected:
  ExplainingByCounters() { records_stalls = false; }
};

TEST_F(ExplainingByCounters, OneLongStayHarmsWhereBriefKernelWorkDoesNot) {
  audit();
  intrude(kKernel, 20ms, 1ms);
  EXPECT_EQ(explain().cause, "") << diagnosis.conclusion;
  intrude(kPod, 7ms, 7ms);
  EXPECT_TRUE(mentions(explain().conclusion, "Likeliest cause: hog"));
}

TEST_F(ExplainingByCounters, TheGreaterLossIsTheLikelierCause) {
  audit();
  intrude(kKernel, 7ms, 7ms);
  demands["dpdk"] = {2, 1};
  EXPECT_EQ(explain().cause, "run_delay");
  EXPECT_TRUE(
      mentions(diagnosis.conclusion, "behind the pod's own threads. Also harmful: intruders."));
}

TEST_F(ExplainingByCounters, AnIntruderThatLeftRanksBelowPresentHarm) {
  audit();
  intrude(kPod, 6s, 8ms);
  audit(30s);
  EXPECT_TRUE(mentions(explain().conclusion, "but was last seen 40s ago"));
  demands["dpdk"] = {2, 0.3};
  EXPECT_EQ(explain().cause, "run_delay");
}

TEST_F(Explaining, AnUnpinnedSidecarsThrottlingIsNotVouchedFor) {
  start("dpdk", "0-1,4-7", "proxy");
  details("dpdk", "proxy").quota = CfsQuota{.quota_us = 10'000};
  audit();
  explain();
  EXPECT_EQ(rating_of("throttling"), "unknown");
}

TEST_F(Explaining, OldThrottlingIsNotPresentHarm) {
  details("dpdk") = {{.quota = CfsQuota{.quota_us = 200'000}, .throttled_periods = 5000}};
  explain();
  EXPECT_EQ(rating_of("throttling"), "unknown");
  explain();
  EXPECT_EQ(rating_of("throttling"), "ok");
  details("dpdk").throttled_periods = 5040;
  EXPECT_TRUE(
      mentions(explain().conclusion, "quota of container app throttled it 40 times in 15s"));
  EXPECT_EQ(explain().cause, "");
  pod_details("dpdk") = {.quota = CfsQuota{.quota_us = 200'000}, .throttled_periods = 3};
  EXPECT_TRUE(mentions(explain().conclusion, "quota of the pod"));
}

TEST_F(Explaining, ARestartedContainerIsNotComparedWithItsPredecessor) {
  audit().audit();
  auto& containers = cgroups[uid_of("dpdk")].containers;
  auto restarted = containers.extract(id_of("dpdk"));
  restarted.key() = id_of("dpdk", "second");
  restarted.mapped().details = {{.quota = CfsQuota{.quota_us = 200'000}, .throttled_periods = 3}};
  names.containers[restarted.key()] = "app";
  containers.insert(std::move(restarted));
  explain();
  EXPECT_EQ(rating_of("throttling"), "unknown");
}

TEST_F(Explaining, ASiblingHarmsOnlyWhileItIsBusy) {
  give_poller("2");
  audit();
  EXPECT_EQ(explain().rating, Rating::kNote);
  loads[3] = {{kPod, 0.8}};
  EXPECT_TRUE(
      mentions(explain().conclusion, "shares a core with CPU 3 (shared), which is 80% busy"));
  sources[Source::kBpf] = SourceStatus::absent("off");
  explain();
  EXPECT_EQ(rating_of("siblings"), "unknown");
}

TEST_F(Explaining, RemoteMemoryMustBeMuch) {
  audit();
  details("dpdk").anonymous[1] = 80 * kMi;
  EXPECT_EQ(explain().rating, Rating::kOk);
  details("dpdk").anonymous[1] = 300 * kMi;
  EXPECT_TRUE(mentions(explain().conclusion, "300 of 1200 MiB off NUMA node 0"));
  EXPECT_EQ(explain("dpdk", "memory_misplaced").rating, Rating::kIgnored);
}

TEST_F(Explaining, EppHarmsOnlyAgainstWhatIsWanted) {
  set_epp("2-3", "balance_power");
  audit();
  EXPECT_EQ(explain().rating, Rating::kNote);
  settings.epp = {.exclusive = "performance", .shared = "balance_power"};
  EXPECT_EQ(explain().cause, "epp");
}

TEST_F(Explaining, TicksOldCountsAndItsOwnDeviceAreNoInterruptions) {
  interrupts[2].devices = {{"24 eth0-rx", 9'000'000}};
  audit();
  interrupts[2].counts["timer"] += 15'000;
  interrupts[2].devices["90 vfio-msix[0]"] = 90'000;
  EXPECT_EQ(explain().rating, Rating::kOk) << diagnosis.conclusion;
  interrupts[2].devices["24 eth0-rx"] += 15;
  EXPECT_EQ(explain().rating, Rating::kNote);
  interrupts[2].devices["24 eth0-rx"] += 30'000;
  EXPECT_TRUE(
      mentions(explain().conclusion, "cause: Devices interrupt CPU 2: IRQ 24 eth0-rx 2000/s"));
  interrupts[3].time["steal"] += 3s;
  EXPECT_TRUE(mentions(explain().conclusion, "to the hypervisor on CPUs 2-3"));
}

TEST_F(Explaining, ADriftedCpusetOutranksWhatFollowsFromIt) {
  audit();
  cgroups[uid_of("dpdk")].containers[id_of("dpdk")].cpus = cpus("0-7");
  demands["dpdk"] = {1, 1};
  EXPECT_EQ(explain().cause, "cpus");
}

TEST_F(Explaining, AnotherPodsFindingIsNotItsOwn) {
  assign("gone", "6-7").start("web", "0-1,4-5");
  audit();
  EXPECT_EQ(explain().rating, Rating::kOk);
  EXPECT_EQ(machine().findings.size(), 1U);
}

TEST_F(Explaining, NothingIsCalledFineWhileAFindingAboutItIsOpen) {
  audit();
  grant("dpdk", "0", kMi).details("dpdk").mems = cpus("0-1");
  EXPECT_EQ(explain().cause, "memory");
  EXPECT_TRUE(mentions(diagnosis.conclusion, "may take memory from NUMA nodes 0-1"));
  EXPECT_EQ(rating_of("cpus"), "note");

  bind("web");
  bind("dpdk", 2);
  details("dpdk").quota = CfsQuota{.quota_us = 900'000};
  explain();
  EXPECT_EQ(rating_of("throttling"), "note");
}

TEST_F(Explaining, AnotherLedgerStandsInForTheKubelets) {
  cpu_ledger = {};
  cpu_ledger.policy = "none";
  sources[Source::kDraCpu] = SourceStatus::ok();
  dra_ledger.claims["claim"] = cpus("2-3");
  dra_checkpoint.cpu_claims["claim"].pod_uids = {uid_of("dpdk")};
  explain();
  EXPECT_EQ(rating_of("cpus"), "ok");
  sources[Source::kDraCpu] = SourceStatus::error("unreadable");
  explain();
  EXPECT_EQ(rating_of("cpus"), "unknown");
}

TEST_F(Explaining, MeasuredStallsOutrankABusySibling) {
  give_poller("2");
  audit();
  loads[3] = {{kPod, 0.8}};
  ASSERT_EQ(explain().cause, "siblings");
  stalls[2].culprits = {{.culprit = {.name = "backup", .by = kHost, .origin = "backup.service"},
                         .cpus = {2},
                         .total = stalls[2].recorded / 4,
                         .stalls = 20}};
  EXPECT_EQ(explain().cause, "stalls");
  EXPECT_TRUE(mentions(diagnosis.remedy.command, "backup.service"));
}

TEST_F(Explaining, ARareBurstIsTheCauseAndComesWithItsCommand) {
  explain();
  stalls[2].longest = {{.length = Duration(900'000),
                        .cpu = 2,
                        .culprit = {.name = "backup", .by = kHost, .origin = "backup.service"}}};
  EXPECT_EQ(explain().rating, Rating::kOk);
  settings.stall_budget = Duration(500'000);
  EXPECT_TRUE(mentions(explain().conclusion, "over its budget of 500us"));
  settings.stall_budget.reset();
  stalls[2].longest.front().length = Duration(4'800'000);
  EXPECT_EQ(explain().cause, "stalls");
  EXPECT_EQ(diagnosis.remedy.command, "systemctl set-property -- backup.service AllowedCPUs=0");
}

}  // namespace
}  // namespace cpuwarden::test
