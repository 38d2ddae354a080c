// `top` and `explain` against an agent with BPF, and in a real terminal.
#include <sched.h>

#include <csignal>

#include <thread>
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

// A shell in a tmux server of its own. Unlike bash, dash mends no terminal modes after a job.
class Pane {
 public:
  Pane() {
    tmux({"new-session", "-d", "-x", "80", "-y", "24", "env", "-i", "PS1=ready> ", "TERM=nonesuch",
          "PATH=/usr/bin:/bin", "dash", "-i"});
    EXPECT_TRUE(shows("ready>"));
  }
  ~Pane() { run(client() + Arguments{"kill-server"}); }

  std::string tmux(const Arguments& command) const { return output_of(client() + command); }
  void press(const std::string& key) const { tmux({"send-keys", key}); }
  void type(const std::string& line) const { tmux({"send-keys", "-l", line + "\n"}); }
  [[nodiscard]] std::string ask(const std::string& format) const {
    return std::string(trim(tmux({"display-message", "-p", format})));
  }
  [[nodiscard]] std::string screen() const { return tmux({"capture-pane", "-p"}); }
  [[nodiscard]] bool has_colour() const { return tmux({"capture-pane", "-pe"}).contains('\033'); }
  [[nodiscard]] testing::AssertionResult shows(std::string_view part) const {
    eventually([&] { return screen().contains(part); });
    return mentions(screen(), part);
  }
  // Which screen, the cursor, and the line discipline.
  [[nodiscard]] std::string state() const {
    return ask("#{alternate_on} #{cursor_flag} ") +
           output_of({"stty", "-g", "-F", ask("#{pane_tty}")});
  }
  [[nodiscard]] pid_t job() const {
    return std::stoi(read_text(fmt::format("/proc/{0}/task/{0}/children", ask("#{pane_pid}"))));
  }

 private:
  [[nodiscard]] Arguments client() const {
    return {"tmux", "-f", "/dev/null", "-S", folder_.path("socket")};
  }

  Scratch folder_;
};

class OnCall : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>();
    node->write("proc/interrupts", read_text("/proc/interrupts"));
    node->assign("dpdk", {kPinnedCpu});
    pinned = node->add_container("dpdk");
    if (node->layout().v1) {
      write_text(pinned + "/cpuset.cpus", std::to_string(kPinnedCpu));
    }
    poller = std::make_unique<Worker>(pinned, kPinnedCpu, "poller", spin);
    agent = std::make_unique<Agent>(node->flags() + Arguments{"--grace", "0"});
  }

  [[nodiscard]] std::string ask(const Arguments& command) const {
    return output_of(Arguments{cpuwarden_binary()} + command +
                     Arguments{"--agent", agent->address()});
  }

  // Asks for audits meanwhile, so as not to wait for the sweep.
  testing::AssertionResult comes_to_say(const Arguments& command, std::string_view part) {
    std::string said;
    eventually([&] {
      node->assign("dpdk", {kPinnedCpu});
      said = ask(command);
      return said.contains(part);
    });
    return mentions(said, part);
  }

  std::unique_ptr<LiveNode> node;
  std::string pinned;
  std::unique_ptr<Worker> poller;
  std::unique_ptr<Agent> agent;
};

TEST_F(OnCall, OneFrameHasRealLoadFromTheStart) {
  const std::string frame = ask({"top", "--once"});
  for (const std::string_view line : split(frame, '\n')) {
    if (line.contains("default/dpdk app")) {
      EXPECT_TRUE(mentions(line, " 100%"));
      return;
    }
  }
  FAIL() << frame;
}

TEST_F(OnCall, BothNameAnIntruderWithoutObeyingItsName) {
  const Worker hog(node->add_container("web"), kPinnedCpu, "hog\033[2J", spin);
  // It is named after its first slice, but is harm only once it has had 1% of a minute.
  ASSERT_TRUE(eventually([&] { return hog.run_time() > 2s; }));
  EXPECT_TRUE(comes_to_say({"top", "--once"}, R"(  hog\u001b[2J (pod default/web))"));
  EXPECT_TRUE(
      comes_to_say({"explain", "default/dpdk"}, R"(- hog\u001b[2J (pod default/web) on CPU 1)"));
  const Document json = must(Document::parse(ask({"explain", "default/dpdk", "--output", "json"})));
  EXPECT_EQ(json["aspects"]["intruders"]["verdict"].text(), "harm");
  for (const Document activity = must(Document::parse(agent->get("/api/v1/activity").body));
       const Json intruder : activity["intruders"].items()) {
    EXPECT_LT(std::stod(intruder["seen_seconds_ago"].text()), 80) << "outside the window";
  }
}

TEST_F(OnCall, APodsOwnThreadsShowAsRunDelayAndNotAsIntruders) {
  poller.reset();
  const Worker threads(pinned, kPinnedCpu, "twin", [] {
    const std::jthread second(spin);
    const std::jthread third(spin);
    const std::jthread fourth(spin);
    spin();
  });
  EXPECT_TRUE(
      comes_to_say({"explain", "default/dpdk", "--output", "json"}, "to its own other threads"));
  EXPECT_FALSE(ask({"explain", "default/dpdk", "--output", "json"}).contains("twin"));
}

class InATerminal : public OnCall {
 protected:
  void SetUp() override {
    NEEDS(is_installed("tmux") && is_installed("dash"), "tmux and dash");
    OnCall::SetUp();
  }

  void start_top(const std::string& variables = "") const {
    pane->type(
        fmt::format("{} {} top --agent {}", variables, cpuwarden_binary(), agent->address()));
    ASSERT_TRUE(pane->shows("q quit"));
  }

  std::unique_ptr<Pane> pane = is_installed("tmux") ? std::make_unique<Pane>() : nullptr;
};

TEST_F(InATerminal, EveryWayOutRestoresIt) {
  const std::string before = pane->state();
  const auto is_restored = [&] { return eventually([&] { return pane->state() == before; }); };
  for (const std::string way : {"q", "C-c", "SIGTERM"}) {
    start_top();
    EXPECT_NE(pane->state(), before);
    if (way == "SIGTERM") {
      kill(pane->job(), SIGTERM);
    } else {
      pane->press(way);
    }
    ASSERT_TRUE(is_restored()) << way;
    pane->type("echo " + way + " gave $?");
    EXPECT_TRUE(pane->shows(way + " gave 0"));
  }

  start_top();
  pane->press("C-z");
  ASSERT_TRUE(pane->shows("Stopped"));
  EXPECT_TRUE(is_restored());
  pane->type("bg; echo still $((1 + 1))");
  EXPECT_TRUE(pane->shows("still 2"));
  pane->type("fg");
  ASSERT_TRUE(pane->shows("q quit"));
  pane->press("q");
  EXPECT_TRUE(is_restored());
}

TEST_F(InATerminal, ItFollowsAResizeAndHonoursNoColor) {
  start_top();
  EXPECT_TRUE(pane->has_colour());
  pane->tmux({"resize-window", "-x", "66", "-y", "3"});
  EXPECT_TRUE(pane->shows("up/down scroll"));
  pane->tmux({"resize-window", "-x", "120", "-y", "200"});
  EXPECT_TRUE(pane->shows("] default/dpdk app"));
  pane->press("z");
  EXPECT_TRUE(pane->shows("A column is a core"));
  pane->press("q");
  ASSERT_TRUE(pane->shows("ready>"));
  start_top("NO_COLOR=1");
  EXPECT_FALSE(pane->has_colour());
}

TEST_F(InATerminal, ItOutlastsTheAgentAndStaysOffThePinnedCpu) {
  start_top();
  cpu_set_t allowed{};
  ASSERT_EQ(sched_getaffinity(pane->job(), sizeof(allowed), &allowed), 0);
  EXPECT_FALSE(CPU_ISSET(kPinnedCpu, &allowed));

  agent->signal(SIGSTOP);
  EXPECT_TRUE(pane->shows("NO AGENT"));
  EXPECT_TRUE(pane->shows("default/dpdk"));
  agent->signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return !pane->screen().contains("NO AGENT"); }));

  const std::string address = agent->address();
  agent.reset();
  EXPECT_TRUE(pane->shows("NO AGENT"));
  const Process again(Arguments{cpuwarden_binary(), "run", "--web.listen-address", address,
                                "--node-name", "reborn"} +
                      node->flags());
  EXPECT_TRUE(pane->shows("reborn: "));
}

}  // namespace
}  // namespace cpuwarden::test
