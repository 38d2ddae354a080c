#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/repairable_node.h"

namespace cpuwarden::test {
namespace {

const Arguments kNoGrace = {"--grace", "0"};

class FixCommand : public testing::Test {
 protected:
  [[nodiscard]] std::string id_of_finding(std::string_view kind, const Arguments& more = {}) const {
    return node.found(kind, "id", node.with_specs() + kNoGrace + more).at(0);
  }
  [[nodiscard]] Finished fix(const std::string& id, const Arguments& more = {}) const {
    return run(Arguments{cpuwarden_binary(), "fix", id} + node.flags() + node.with_specs() +
               kNoGrace + more);
  }
  [[nodiscard]] Finished revert(const Arguments& more = {}) const {
    return run(Arguments{cpuwarden_binary(), "revert"} + node.flags() + more);
  }

  RepairableNode node;
  const std::string cpuset = RepairableNode::file_of("dpdk", "cpuset.cpus");
  const std::string quota = RepairableNode::file_of("web", "cpu.max");
};

TEST_F(FixCommand, ADryRunPrintsTheExactWriteAndMakesNone) {
  node.write(cpuset, "0-7");
  const Finished dry = fix(id_of_finding("cpuset_drift"), {"--dry-run"});
  EXPECT_EQ(dry.status, 0) << dry.err;
  EXPECT_TRUE(mentions(dry.out, fmt::format("  echo 2-3 > {}\n", node.path(cpuset))));
  EXPECT_EQ(node.read(cpuset), "0-7");
  EXPECT_FALSE(exists(node.path("state")));
}

TEST_F(FixCommand, ItRepairsOnlyThatFindingEvenBesideAnAgentThatHoldsTheLock) {
  node.write(cpuset, "0-7");
  node.write(RepairableNode::file_of("web", "cpuset.cpus"), "0-1");
  const ClockedAuditor agent(node, kCorrecting);
  const std::string id = id_of_finding("cpuset_drift");
  const Finished fixed = fix(id, {"--output", "json"});
  EXPECT_EQ(fixed.status, 0) << fixed.out << fixed.err;
  EXPECT_EQ(must(Document::parse(fixed.out))["corrections"].items().at(0)["result"].text(),
            "applied");
  EXPECT_EQ(node.read(cpuset), "2-3");
  EXPECT_EQ(node.read(RepairableNode::file_of("web", "cpuset.cpus")), "0-1");
  EXPECT_EQ(fix(id).status, 2);
}

TEST_F(FixCommand, AnEppFindingIsRepairedWithoutTouchingOtherCpus) {
  node.set_epp({5}, "power");
  const Arguments ids = node.found("epp_drift", "id", kNoGrace + kDeclared);
  const Arguments sets = node.found("epp_drift", "cpus", kNoGrace + kDeclared);
  ASSERT_EQ(ids.size(), 2U);
  EXPECT_EQ(fix(ids[sets[0] == "5" ? 0 : 1], kDeclared).status, 0);
  EXPECT_EQ(node.cpus_at("balance_power"), cpus("0-7"));
}

TEST_F(FixCommand, WithoutASafeRepairItSaysWhyAndWhatToDo) {
  node.write(RepairableNode::kIrqMask, "2");
  node.make_folder("sys/fs/cgroup/system.slice/tuned.service");
  const Finished tuned = fix(id_of_finding("isolation_gap"));
  EXPECT_EQ(tuned.status, 1);
  EXPECT_TRUE(mentions(tuned.out, "Not repaired: TuneD runs here"));
  EXPECT_EQ(node.read(RepairableNode::kIrqMask), "2");

  node.pin("lost", {5});
  node.remove_cgroup("lost");
  const Finished leak = fix(id_of_finding("core_leaked"));
  EXPECT_EQ(leak.status, 1);
  EXPECT_TRUE(mentions(leak.out, "no write is known to mend core_leaked safely"));
  EXPECT_TRUE(mentions(leak.out, "kubelet"));
}

TEST_F(FixCommand, AnUnknownIdIsAClearError) {
  const Finished unknown = fix("0123\033[2J");
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(mentions(unknown.err, "no open finding has this id"));
  EXPECT_FALSE(unknown.err.contains('\033'));
  EXPECT_FALSE(exists(node.path("state")));
}

TEST_F(FixCommand, RevertUndoesWhatItCanAndSaysWhatItLeft) {
  node.write(cpuset, "0-7");
  node.write(quota, "max 100000");
  node.write(RepairableNode::kWorkqueues, "ff");
  node.leak_address("10.0.0.5");
  ASSERT_EQ(fix(id_of_finding("cpuset_drift")).status, 0);
  const Finished checked =
      run(Arguments{cpuwarden_binary(), "check", "--correct", "cpu-quota,addresses,tuning"} +
          node.flags() + node.with_specs() + kNoGrace);
  ASSERT_EQ(node.read(quota), "50000 100000") << checked.out;
  node.write(RepairableNode::kWorkqueues, "01");

  const Finished reverted = revert();
  EXPECT_EQ(reverted.status, 0) << reverted.err;
  EXPECT_EQ(node.read(cpuset), "2-3");
  EXPECT_EQ(node.read(quota), "50000 100000");
  EXPECT_TRUE(mentions(reverted.out, "alone (cpusets): it is a repair; --repairs"));
  EXPECT_EQ(revert({"--repairs"}).status, 0);
  EXPECT_EQ(node.read(cpuset), "0-7");
  EXPECT_EQ(node.read(quota), "max 100000");
  EXPECT_EQ(node.read(RepairableNode::kWorkqueues), "01");
  EXPECT_TRUE(mentions(reverted.out, "cpumask alone (tuning): something else has set it to 0"));
  EXPECT_TRUE(mentions(reverted.out, "/pods/10.0.0.5 alone (addresses): a released address"));
  EXPECT_TRUE(mentions(revert().out, "nothing to revert"));
}

TEST_F(FixCommand, RevertsDryRunWorksBesideARunningAgent) {
  const ClockedAuditor agent(node, kCorrecting);
  const Finished dry = revert({"--dry-run"});
  EXPECT_EQ(dry.status, 0) << dry.err;
  EXPECT_TRUE(mentions(dry.out, "would set EPP of CPUs 2-3 from performance to balance_power"));
  EXPECT_EQ(revert().status, 2);
  EXPECT_EQ(node.cpus_at("performance"), cpus("2-3"));
}

TEST_F(FixCommand, RevertWritesOnlyWhereACorrectorWould) {
  const std::string victim = node.write("sys/fs/victim/cpuset.cpus", "1");
  node.write("sys/fs/victim/cpuset.cpus.effective", "1");
  node.write("state/journal.jsonl", R"({"version": 2}
{"op":"write","corrector":"cpusets","target":"/../victim","old":"0","new":"1"}
{"op":"write","corrector":"tuning","target":"/sys/fs/victim/cpuset.cpus","old":"1","new":"0"}
)");
  EXPECT_EQ(revert({"--repairs"}).status, 1);
  EXPECT_EQ(read_text(victim), "1");
}

TEST_F(FixCommand, TheStateFolderIsRemovedOnlyIfItHoldsNothingElse) {
  node.write(cpuset, "0-7");
  ASSERT_EQ(fix(id_of_finding("cpuset_drift")).status, 0);
  const std::string other = node.write("state/notes.txt", "mine");
  EXPECT_EQ(revert({"--remove-state"}).status, 1);
  EXPECT_EQ(read_text(other), "mine");
  node.remove("state/notes.txt");
  EXPECT_EQ(revert({"--remove-state"}).status, 0);
  EXPECT_FALSE(exists(node.path("state")));
  EXPECT_EQ(revert({"--remove-state"}).status, 0);
}

}  // namespace
}  // namespace cpuwarden::test
