// The real binary, killed by strace on entering each system call that could leave a trace.
#include <csignal>
#include <filesystem>

#include "agent/io/clock.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

const CpuSet kDrifted = {2, 3, 5};
constexpr int kKilled = 128 + SIGKILL;

// Two CPUs to raise and one to lower, each from a value that `revert` must bring back.
class CrashingNode : public NodeFiles {
 public:
  CrashingNode() {
    pin("dpdk", {2, 3});
    set_epp(kDrifted, "balance_performance");
  }

  // Without `kill_at` it only counts writes to EPP.
  int correct(const std::string& kill_at = "") {
    return trace(Arguments{"check", "--grace", "0"} + kCorrecting, kill_at);
  }
  int revert(const std::string& kill_at = "") { return trace({"revert"}, kill_at); }

  void expect_corrected_once() {
    EXPECT_EQ(cpus_at("performance"), (CpuSet{2, 3}));
    EXPECT_EQ(cpus_at("balance_power"), cpus("0-1,4-7"));
    expect_one_write_each();
  }

  void expect_reverted() const {
    EXPECT_EQ(cpus_at("balance_performance"), kDrifted);
    EXPECT_EQ(cpus_at("balance_power"), cpus("0-7") - kDrifted);
  }

  void expect_one_write_each() {
    EXPECT_EQ(std::exchange(writes_, {}), (std::map<int, int>{{2, 1}, {3, 1}, {5, 1}}));
  }

 private:
  int trace(const Arguments& command, const std::string& kill_at) {
    // LeakSanitizer can't work under a tracer.
    Arguments strace = {"strace", "-y", "-o", path("trace"), "-E", "LSAN_OPTIONS=detect_leaks=0"};
    if (!kill_at.empty()) {
      strace.push_back("--inject=" + kill_at + ":signal=KILL");
    }
    std::map<int, std::string> before;
    for (const int cpu : cpus("0-7")) {
      before[cpu] = epp(cpu);
    }
    const int status = run(strace + Arguments{cpuwarden_binary()} + command + flags()).status;
    for (const std::string calls = read("trace");
         const std::string_view call : split(calls, '\n')) {
      for (const int cpu : cpus("0-7")) {
        if (call.starts_with("write(") && call.contains(cpufreq(cpu) + ">") &&
            !call.ends_with('?')) {
          ++writes_[cpu];
        }
      }
    }
    for (const int cpu : cpus_at("")) {  // unlike these files, sysfs ignores O_TRUNC
      set_epp({cpu}, before[cpu]);
    }
    return status;
  }

  std::map<int, int> writes_;
};

class Crash : public testing::Test {
 protected:
  void SetUp() override { NEEDS(is_installed("strace"), "strace"); }

  // `trial` says whether its process was killed. Returns how many were.
  static int at_each_step(const std::function<bool(const std::string&)>& trial) {
    int steps = 0;
    for (const char* call :
         {"mkdir", "flock", "write", "fsync", "fdatasync", "rename", "ftruncate"}) {
      for (int nth = 1;; ++nth, ++steps) {
        const std::string step = fmt::format("?{}:when={}", call, nth);
        SCOPED_TRACE(step);
        if (!trial(step)) {
          break;
        }
      }
    }
    return steps;
  }
};

TEST_F(Crash, TheNextProcessFinishesACorrectionAndWritesNothingTwice) {
  const int steps = at_each_step([](const std::string& step) {
    CrashingNode node;
    const bool killed = node.correct(step) == kKilled;
    EXPECT_EQ(node.correct(), 0);
    node.expect_corrected_once();
    EXPECT_EQ(node.revert(), 0);
    node.expect_reverted();
    return killed;
  });
  EXPECT_GE(steps, 14);
}

TEST_F(Crash, RevertUndoesHalfACorrection) {
  const int steps = at_each_step([](const std::string& step) {
    CrashingNode node;
    const bool killed = node.correct(step) == kKilled;
    // A state folder that was never made looks like one that was removed with its journal.
    const int expected = std::filesystem::exists(node.path("state")) ? 0 : 2;
    EXPECT_EQ(node.revert(), expected);
    node.expect_reverted();
    return killed;
  });
  EXPECT_GE(steps, 14);
}

TEST_F(Crash, ASecondRevertFinishesTheFirst) {
  const int steps = at_each_step([](const std::string& step) {
    CrashingNode node;
    node.correct();
    node.expect_corrected_once();
    const bool killed = node.revert(step) == kKilled;
    EXPECT_EQ(node.revert(), 0);
    node.expect_reverted();
    node.expect_one_write_each();
    return killed;
  });
  EXPECT_GE(steps, 7);
}

TEST_F(Crash, ADraftThatItLeftIsRemovedAndNoOtherFile) {
  CrashingNode node;
  ASSERT_EQ(node.correct("?rename,?renameat:when=1"), kKilled);
  const std::string draft = node.path("state/" + must(list_folder(node.path("state"))).at(0).name);
  ASSERT_TRUE(mentions(draft, "journal.jsonl."));
  const std::string backup = node.write("state/journal.jsonl.backup", "");
  for (const std::string& file : {draft, backup}) {
    std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now() - 1h);
  }
  const Agent agent(node.flags());
  EXPECT_FALSE(exists(draft));
  EXPECT_TRUE(exists(backup));
}

TEST_F(Crash, AnOpenFindingKeepsItsStart) {
  NodeFiles node;
  node.assign("gone", {2});
  const Arguments flags = node.flags() + Arguments{"--grace", "0"};
  Agent first(flags);
  const std::string since = first.await_finding("core_leaked")["since"].text();
  first.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return rfc3339(read_clocks().wall - 1s) > since; }));
  EXPECT_EQ(Agent(flags).await_finding("core_leaked")["since"].text(), since);
}

}  // namespace
}  // namespace cpuwarden::test
