// A state folder that is full, read-only, cut, cleaned up, or wanted by two agents.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

class StateFolder : public testing::Test {
 protected:
  [[nodiscard]] Finished revert() const {
    return run(Arguments{cpuwarden_binary(), "revert"} + node.flags());
  }

  void expect_revert_to_restore_all() const {
    const Finished finished = revert();
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    EXPECT_EQ(node.cpus_at("balance_power"), cpus("0-7"));
  }

  void correct(const std::string& pod, const CpuSet& cpus) {
    node.pin(pod, cpus);
    agent->audit();
  }

  void start() { agent.emplace(node, kCorrecting); }

  NodeFiles node;
  std::optional<ClockedAuditor> agent;
};

class SmallDisk : public StateFolder {
 protected:
  void SetUp() override {
    // In a namespace of this process's own, so that no mount outlives it.
    NEEDS(unshare(CLONE_NEWNS) == 0 &&
              mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0,
          "root, to mount a tmpfs");
    node.make_folder("state");
    ASSERT_EQ(mount("tmpfs", node.path("state").c_str(), "tmpfs", 0, "size=64k"), 0);
  }

  void TearDown() override { umount2(node.path("state").c_str(), MNT_DETACH); }

  void fill() const {
    const UniqueFd file = must(open_file(node.path("state/filler"), O_WRONLY | O_CREAT));
    ASSERT_EQ(write_all(file, "it", std::string(kMebibyte, 'x')).error().code, ENOSPC);
  }
};

TEST_F(SmallDisk, NothingIsWrittenWhileItIsFullAndAllOnceThereIsRoom) {
  start();
  fill();
  correct("dpdk", {2});
  EXPECT_EQ(node.cpus_at("performance"), CpuSet{});
  EXPECT_TRUE(mentions(agent->corrections().at(0).cause, "No space left on device"));
  agent->wait(1min);
  EXPECT_TRUE(mentions(agent->last().findings.at(0).remedy.text(), "No space left on device"));

  node.remove("state/filler");
  agent->wait(5min);
  EXPECT_EQ(node.cpus_at("performance"), CpuSet{2});
  agent.reset();
  expect_revert_to_restore_all();
}

TEST_F(SmallDisk, TheHistoryWaitsInMemoryWhileItIsFull) {
  fill();
  node.pin("dpdk", {2});
  const Arguments flags = node.flags() + Arguments{"--bpf", "off"};
  {
    Agent running(flags);
    EXPECT_TRUE(eventually([&] { return running.metric("history_ok") == 0; }));
    EXPECT_TRUE(mentions(running.get("/api/v1/history").body, "holds CPU 2"));
    node.remove("state/filler");
    EXPECT_TRUE(eventually([&] { return running.metric("history_ok") == 1; }));
    running.signal(SIGKILL);
    running.wait();
  }
  node.release("dpdk");
  const std::string history = Agent(flags).get("/api/v1/history").body;
  EXPECT_TRUE(mentions(history, "holds CPU 2"));
  EXPECT_TRUE(mentions(history, R"("damaged":0)"));
}

TEST_F(SmallDisk, OldRecordsGiveWayToNewOnesAndTheHistorySaysSo) {
  for (const char* name : {"000000000001.v1", "000000000002.v1"}) {
    node.write(fmt::format("state/history/{}", name), read_text(fixture("state/history-v1.log")));
  }
  fill();
  node.pin("dpdk", {2});
  const Arguments flags = node.flags() + Arguments{"--bpf", "off"};
  {
    Agent running(flags);
    EXPECT_TRUE(eventually([&] { return running.metric("history_files_given_up_total") >= 1; }));
    EXPECT_TRUE(mentions(output_of({cpuwarden_binary(), "history", "--agent", running.address()}),
                         "the disk has been full"));
    running.signal(SIGTERM);
    running.wait();
  }
  node.release("dpdk");
  EXPECT_TRUE(mentions(Agent(flags).get("/api/v1/history").body, "default/dpdk holds CPU 2"));
}

TEST_F(SmallDisk, RevertWorksAfterItFilledUpInTheMiddleOfALine) {
  start();
  correct("first", {1});
  fill();
  for (int round = 0; node.epp(2) == (round % 2 == 0 ? "balance_power" : "performance"); ++round) {
    ASSERT_LT(round, 1000);
    if (round % 2 == 0) {
      node.pin("dpdk", {2});
    } else {
      node.remove_cgroup("dpdk");
      node.release("dpdk");
    }
    agent->audit();
  }
  ASSERT_EQ(agent->corrections().back().outcome, Outcome::kFailed);
  agent.reset();
  expect_revert_to_restore_all();
}

TEST_F(SmallDisk, ReadOnlyItStopsCorrectionsAndNotRevert) {
  start();
  correct("first", {1});
  agent.reset();
  ASSERT_EQ(mount(nullptr, node.path("state").c_str(), nullptr, MS_REMOUNT | MS_RDONLY, nullptr),
            0);
  start();
  correct("second", {2});
  EXPECT_EQ(node.cpus_at("performance"), CpuSet{1});
  EXPECT_TRUE(mentions(agent->last().not_correcting_because, "Read-only file system"));
  expect_revert_to_restore_all();
}

TEST_F(SmallDisk, OpenFindingsAreSavedOnceThereIsRoom) {
  fill();
  node.assign("gone", {2});
  Agent running(node.flags() + Arguments{"--grace", "0"});
  ASSERT_TRUE(mentions(running.err(), "open findings will not survive a restart"));
  node.remove("state/filler");
  node.release("nobody");  // brings on an audit, and changes no finding
  EXPECT_TRUE(eventually([&] { return exists(node.path("state/findings.json")); }));
}

// A cut can't take a record that was synced, unless a person or a broken disk makes it.
TEST_F(StateFolder, AJournalCutAnywhereRevertsWhatItStillRecords) {
  start();
  correct("dpdk", {2, 3});
  agent.reset();
  const std::string whole = read_text(node.path("state/journal.jsonl"));
  for (std::size_t size = 0; size <= whole.size(); size += 7) {
    node.write("state/journal.jsonl", whole.substr(0, size));
    node.set_epp({2, 3}, "performance");
    const auto lines = std::ranges::count(whole.substr(0, size), '\n');  // the version comes first
    EXPECT_EQ(revert().status, lines == 0 ? 2 : 0) << size;
    EXPECT_EQ(node.epp(2), lines >= 2 ? "balance_power" : "performance") << size;
    EXPECT_EQ(node.epp(3), lines >= 3 ? "balance_power" : "performance") << size;
  }
}

TEST_F(StateFolder, ARunningAgentWritesAgainWhatWasCutOrRemoved) {
  const std::string journal = node.path("state/journal.jsonl");
  const std::vector<std::function<void()>> mishaps = {
      [&] { write_text(journal, read_text(journal).substr(0, 30)); },
      [&] { must(replace_file(journal, read_text(journal))); },  // as an editor saves
      [&] { write_text(journal, read_text(journal) + "garbage\n"); },
      [&] { node.remove("state/journal.jsonl"); }, [&] { node.remove("state"); }};
  for (const auto& mishap : mishaps) {
    start();
    correct("first", {1});
    mishap();
    agent->react(1s);
    EXPECT_TRUE(mentions(read_text(journal), R"("target":"1","old":"balance_power")"));
    EXPECT_TRUE(Journal::read(node.path("state"), "boot-1"));
    correct("second", {2});
    EXPECT_EQ(node.cpus_at("performance"), (CpuSet{1, 2}));
    agent.reset();
    expect_revert_to_restore_all();
    node.remove_cgroup("second");
    node.release("second");
  }
}

TEST_F(StateFolder, RemovingTheLockMakesNoSecondWriter) {
  start();
  correct("first", {1});
  node.remove("state");
  std::optional<ClockedAuditor> other(std::in_place, node, kCorrecting);
  correct("second", {2});
  EXPECT_EQ(node.cpus_at("performance"), CpuSet{1});
  EXPECT_TRUE(mentions(agent->last().not_correcting_because, "another cpuwarden holds"));

  other->audit();
  other.reset();
  correct("third", {3});
  EXPECT_EQ(node.cpus_at("performance"), cpus("1-3"));
  agent.reset();
  expect_revert_to_restore_all();
}

TEST_F(StateFolder, OfTwoAgentsOneWritesAndTheOtherTakesOver) {
  Agent first(node.flags() + kCorrecting);
  Agent second(node.flags() + kCorrecting);
  const auto written_by = [](const Agent& one) {
    return one.metric("corrections_total", {"applied"});
  };
  node.pin("a", {1, 2});
  EXPECT_TRUE(eventually([&] { return written_by(first) == 2; }));
  EXPECT_TRUE(eventually([&] { return second.metric("cpu_owner_info") == 2; }));
  EXPECT_EQ(written_by(second), 0);
  EXPECT_TRUE(mentions(second.err(), "another cpuwarden holds"));

  first.signal(SIGKILL);
  first.wait();
  node.pin("b", {3});
  EXPECT_TRUE(eventually([&] { return written_by(second) == 1; }));
  second.signal(SIGTERM);
  EXPECT_EQ(second.wait(), 0);
  expect_revert_to_restore_all();
}

TEST_F(StateFolder, AnIdleAgentWritesItsJournalAgainByItself) {
  node.pin("dpdk", {2});
  Agent running(node.flags() + kCorrecting);
  ASSERT_EQ(node.epp(2), "performance");
  std::filesystem::rename(node.path("state"), node.path("moved"));
  ASSERT_TRUE(eventually([&] { return running.err().contains("written again from memory"); }));
  running.signal(SIGKILL);
  running.wait();
  expect_revert_to_restore_all();
}

TEST_F(StateFolder, RevertFailsWhenItCannotKnow) {
  for (const auto& [lost, complaint] : {std::pair{"state/journal.jsonl", "were lost"},
                                        {"state", "original values are not known"},
                                        {"proc/sys/kernel/random/boot_id", "boot id"}}) {
    node.set_epp({2}, "balance_power");
    start();
    correct("dpdk", {2});
    agent.reset();
    node.remove(lost);
    const Finished finished = revert();
    EXPECT_EQ(finished.status, 2) << lost;
    EXPECT_TRUE(mentions(finished.err, complaint));
    EXPECT_FALSE(finished.out.contains("nothing to revert")) << lost;
  }
}

TEST_F(StateFolder, RevertIsContentWhereNothingWasWrittenOrAllIsUndone) {
  start();
  agent.reset();
  EXPECT_TRUE(mentions(revert().out, "nothing to revert"));
  start();
  correct("dpdk", {2});
  agent.reset();
  expect_revert_to_restore_all();
  node.remove("state/journal.jsonl");
  expect_revert_to_restore_all();
}

}  // namespace
}  // namespace cpuwarden::test
