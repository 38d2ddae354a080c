#include "agent/daemon/node/saved_findings.h"
#include "agent/io/clock.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

using Kinds = std::vector<std::string>;

class Correcting : public testing::Test {
 protected:
  Correcting() { node.pin("dpdk", cpus("2-3")); }
  void age_checkpoint() const {
    output_of({"touch", "-d", "1 hour ago", node.path("var/lib/kubelet/cpu_manager_state")});
  }
  [[nodiscard]] CpuSet fast() const { return node.cpus_at("performance"); }

  NodeFiles node;
};

TEST_F(Correcting, ANewOwnerGetsItsValueAtOnceEvenBeforeItsCgroupExists) {
  ClockedAuditor agent(node, kCorrecting);
  EXPECT_EQ(fast(), cpus("2-3"));
  node.assign("next", {5});
  agent.react();
  EXPECT_EQ(fast(), cpus("2-3,5"));
}

TEST_F(Correcting, ACgroupSeenToGoGivesItsCpusBackAtOnce) {
  ClockedAuditor agent(node, kCorrecting);
  node.remove_cgroup("dpdk");
  agent.react();
  EXPECT_EQ(fast(), CpuSet{});
  agent.wait(40s);
  EXPECT_EQ(agent.kinds(), Kinds{"core_leaked"});
}

TEST_F(Correcting, ALeakFoundAtStartWaitsTheGraceAndIsNeverRaised) {
  node.remove_cgroup("dpdk");
  node.set_epp({2}, "performance");
  age_checkpoint();
  ClockedAuditor agent(node, kCorrecting);
  agent.wait(29s);
  EXPECT_EQ(fast(), CpuSet{2});
  agent.wait(1s);
  EXPECT_EQ(fast(), CpuSet{});
}

TEST_F(Correcting, AnEntryOfUnknownAgeIsLeftAlone) {
  node.remove_cgroup("dpdk");
  node.set_epp({2}, "performance");
  ClockedAuditor agent(node, kCorrecting);
  agent.wait(110s);
  EXPECT_EQ(fast(), CpuSet{2});
}

TEST_F(Correcting, ACpuThatPassesToANewOwnerIsNotLoweredInBetween) {
  ClockedAuditor agent(node, kCorrecting);
  agent.corrections();
  node.assign("next", cpus("2-3"));
  node.remove_cgroup("dpdk");
  agent.react();
  agent.wait(1min);
  EXPECT_TRUE(agent.corrections().empty());
}

TEST_F(Correcting, ACpuIsNotLoweredUnderAContainerThatTheLedgerForgot) {
  ClockedAuditor agent(node, kCorrecting);
  node.release("dpdk");
  agent.wait(10min);
  EXPECT_EQ(fast(), cpus("2-3"));
  node.remove_cgroup("dpdk");
  agent.react();
  EXPECT_EQ(fast(), CpuSet{});
}

TEST_F(Correcting, NothingIsWrittenWhileBlind) {
  ClockedAuditor agent(node, kCorrecting);
  node.write("var/lib/kubelet/cpu_manager_state", "{");
  node.remove_cgroup("dpdk");
  agent.wait(10min);
  EXPECT_EQ(fast(), cpus("2-3"));

  node.release("nobody");
  node.remove("sys/fs/cgroup/kubepods.slice");
  agent.wait(10min);
  EXPECT_EQ(fast(), cpus("2-3"));
}

TEST_F(Correcting, WithoutTheFlagOrInADryRunNothingIsWritten) {
  ClockedAuditor(node, kDeclared).wait(1min);
  ClockedAuditor dry(node, kCorrecting + Arguments{"--dry-run"});
  EXPECT_EQ(dry.wait(1min).corrections.at({"epp", Outcome::kDryRun}), 2U);
  EXPECT_EQ(dry.corrections().at(0).describe(),
            "would set EPP of CPUs 2-3 from balance_power to performance");
  EXPECT_EQ(fast(), CpuSet{});
  EXPECT_FALSE(exists(node.path("state")));
}

TEST_F(Correcting, ASecondAgentOnlyAuditsUntilTheFirstHasGone) {
  auto first = std::make_unique<ClockedAuditor>(node, kCorrecting);
  node.pin("next", {5});
  ClockedAuditor second(node, kCorrecting);
  EXPECT_TRUE(mentions(second.last().not_correcting_because, "another cpuwarden"));
  EXPECT_EQ(fast(), cpus("2-3"));
  first.reset();
  second.audit();
  EXPECT_EQ(fast(), cpus("2-3,5"));
}

TEST_F(Correcting, ADamagedJournalStopsWritesAndIsKept) {
  node.write("state/journal.jsonl", "{\"version\":1}\nnonsense\n");
  const ClockedAuditor agent(node, kCorrecting);
  EXPECT_TRUE(mentions(agent.last().not_correcting_because, "journal.jsonl line 2"));
  EXPECT_EQ(fast(), CpuSet{});
  EXPECT_TRUE(mentions(node.read("state/journal.jsonl"), "nonsense"));
}

TEST_F(Correcting, ARivalEndsInAnHoursTruce) {
  ClockedAuditor agent(node, kCorrecting);
  for (int round = 0; round < 3; ++round) {
    ASSERT_EQ(node.epp(2), "performance");
    node.set_epp({2}, "power");
    agent.wait(40s);
  }
  agent.wait(58min);
  EXPECT_EQ(node.epp(2), "power");
  EXPECT_EQ(agent.kinds(), (Kinds{"epp_contested", "epp_drift"}));
  agent.wait(2min);
  EXPECT_EQ(node.epp(2), "performance");
}

TEST_F(Correcting, ARefusedWriteIsReportedOnce) {
  // A link where the file should be: it reads, and refuses to be opened for writing.
  node.write("elsewhere", "balance_power\n");
  output_of({"ln", "-sf", node.path("elsewhere"), node.path(NodeFiles::cpufreq(2))});
  ClockedAuditor agent(node, kCorrecting);
  EXPECT_EQ(agent.wait(20min).corrections.at({"epp", Outcome::kFailed}), 1U);
  EXPECT_TRUE(mentions(agent.last().findings.at(0).remedy.text(), "The correction failed"));
  EXPECT_EQ(node.read("elsewhere"), "balance_power");
}

TEST_F(Correcting, APinnedCpuIsReadOnlyInItsSweep) {
  node.set_epp(cpus("2-3"), "performance");
  ClockedAuditor agent(node, kDeclared);
  node.set_epp({2, 5}, "power");
  EXPECT_EQ(agent.wait(290s).cpus.at(2).epp, "performance");
  EXPECT_EQ(agent.last().cpus.at(5).epp, "power");
  EXPECT_EQ(agent.wait(10s).cpus.at(2).epp, "power");
}

TEST_F(Correcting, APinnedCpuIsReadAgainBeforeItIsReported) {
  ClockedAuditor agent(node, kDeclared);
  node.set_epp(cpus("2-3"), "performance");  // as a power manager would, a moment late
  agent.wait(30s);
  EXPECT_EQ(agent.kinds(), Kinds{});
}

TEST_F(Correcting, TheGraceIsAtLeastThreeReconcilePeriods) {
  ClockedAuditor agent(node, {"--grace", "1s"});
  node.remove_cgroup("dpdk");
  agent.audit();
  EXPECT_TRUE(agent.wait(29s).findings.empty());
  EXPECT_FALSE(agent.wait(1s).findings.empty());
}

TEST_F(Correcting, AnAgentThatSaysItOnlyAuditsWritesNothing) {
  for (const auto& [flags, cause] :
       {std::pair{Arguments{"--correct", "power-workloads"}, "--kubeconfig"},
        {{"--checks.disable", "epp_drift"}, "nothing to correct"},
        {{"--kubelet.flags", "--config=/none"}, "reserved CPUs are not known"}}) {
    ClockedAuditor agent(node, kCorrecting + flags);
    agent.react();
    EXPECT_TRUE(mentions(agent.wait(1min).not_correcting_because, cause));
    EXPECT_EQ(fast(), CpuSet{}) << cause;
  }
}

TEST_F(Correcting, NothingIsWrittenWithoutABootId) {
  node.remove("proc/sys/kernel/random/boot_id");
  ClockedAuditor agent(node, kCorrecting);
  EXPECT_TRUE(mentions(agent.wait(1min).not_correcting_because, "boot id"));
  EXPECT_EQ(fast(), CpuSet{});
}

TEST_F(Correcting, ASavedFindingFromTheFutureDoesNotPauseCorrections) {
  const Options options = parse_command_line(Arguments{"run"} + node.flags() + kCorrecting).value();
  InlineAuditor auditor(options);
  const Now now = read_clocks();
  must(
      save_findings(options.state_folder, "boot-1",
                    {{.kind = Kind::kEppContested, .cpus = cpus("2-3"), .since = now.wall + 24h}}));
  auditor.reactor().persist_findings(now);
  EXPECT_TRUE(auditor.audit(now).findings.empty());
  EXPECT_EQ(fast(), cpus("2-3"));
}

}  // namespace
}  // namespace cpuwarden::test
