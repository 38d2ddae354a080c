// Owners that are not busy pollers, on the real kernel.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <thread>

#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "agent/tracing/stalls/stall_programs.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/gap_log.h"
#include "tests/support/live_node.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

void run_at_priority(int level) {
  const sched_param priority{.sched_priority = level};
  sched_setscheduler(0, SCHED_FIFO, &priority);
}

[[noreturn]] void nap() {
  while (true) {
    std::this_thread::sleep_for(2ms);
  }
}

void take_the_cpu(int times, Duration length) {
  run_at_priority(2);
  for (int i = 0; i < times; ++i) {
    std::this_thread::sleep_for(50ms);
    spin_for(length);
  }
  pause();
}

class StallOwners : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>();
    node->assign("dpdk", {kPinnedCpu});
    container = node->add_container("dpdk");
    move_to_cpu(0);
    agent.emplace(node->flags());
    ASSERT_TRUE(eventually([&] { return agent->metric("cpu_stalls_total").has_value(); }, 10s))
        << "a pod that already held its CPU does not wait for the grace";
  }

  std::vector<Stall> stalls(const std::string& least) {
    return from_history<FoundStalls>(
               must(Document::parse(agent->get("/api/v1/stalls?min=" + least).body)).root())
        .stalls;
  }
  bool has_stalls_by(const std::string& culprit, int count, const std::string& least) {
    return eventually(
        [&] {
          return std::ranges::count(stalls(least), culprit,
                                    [](const Stall& one) { return one.culprit.str(); }) >= count;
        },
        20s);
  }

  std::unique_ptr<LiveNode> node;
  std::string container;
  std::optional<Agent> agent;
};

TEST_F(StallOwners, ASleeperKeepsTheCulpritOfALongWaitThatATinyTaskEnds) {
  const Worker owner(container, kPinnedCpu, "sleeper", nap);
  const Worker tiny(node->top(), kPinnedCpu, "tiny", [] {
    run_at_priority(1);
    nap();
  });
  const Worker hog(node->top(), kPinnedCpu, "hog", [] { take_the_cpu(5, 150ms); });
  EXPECT_TRUE(has_stalls_by(fmt::format("hog ({})", node->unit()), 5, "140ms"));
}

TEST_F(StallOwners, AStarvedOwnerIsReportedWhileItWaits) {
  const Worker owner(container, kPinnedCpu, "sleeper", [] {
    run_at_priority(1);
    nap();
  });
  const Worker hog(node->top(), kPinnedCpu, "hog", [] { take_the_cpu(1, 20s); });
  ASSERT_TRUE(has_stalls_by(fmt::format("hog ({})", node->unit()), 1, "2s"));
  EXPECT_TRUE(stalls("2s").at(0).is_ongoing);
}

TEST_F(StallOwners, ThePodsOwnMonitorIsAnother) {
  const std::string monitor = node->pod_folder("dpdk") + "/crio-conmon-" + id_of("dpdk", "app");
  node->make_cgroup(monitor);
  const Worker owner(container, kPinnedCpu, "poller", spin);
  const Worker conmon(monitor, kPinnedCpu, "conmon", [] { take_the_cpu(5, 30ms); });
  EXPECT_TRUE(has_stalls_by("conmon (default/dpdk)", 5, "25ms"));
}

TEST_F(StallOwners, AnExecProbeStallsASleeperAndIsNoVictimItself) {
  std::optional<Worker> owner(std::in_place, container, kPinnedCpu, "sleeper", nap);
  const Worker probe(container, kPinnedCpu, "probe", [] { take_the_cpu(5, 30ms); });
  EXPECT_TRUE(has_stalls_by("probe (exec'd into the pod)", 5, "25ms"));

  owner->pause();
  const Worker shell(container, kPinnedCpu, "shell", nap);
  const Worker hog(node->top(), kPinnedCpu, "hog", [] { take_the_cpu(1, 300ms); });
  ASSERT_TRUE(eventually([&] { return shell.run_delay() > 250ms; }));
  std::this_thread::sleep_for(300ms);
  EXPECT_TRUE(stalls("200ms").empty());
}

// The kernel's run delay leaves out the way from the timer to the run queue, which is most of it.
TEST_F(StallOwners, AWakeUpFromIdleCountsFromWhenItsTimerWasDue) {
  constexpr int kNaps = 500;
  const auto lateness = share_with_workers<GapLog>();
  const Worker owner(container, kPinnedCpu, "sleeper", [&] {
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < kNaps; ++i) {
      const WallTime due = read_clocks().wall + 3ms;
      std::this_thread::sleep_until(due);
      lateness->add({due, read_clocks().wall - due});
    }
    pause();
  });
  ASSERT_TRUE(eventually([&] { return lateness->all().size() == kNaps; }));
  std::this_thread::sleep_for(300ms);
  Duration late{};
  for (const Gap& gap : lateness->all()) {
    late += gap.length;
  }
  EXPECT_NEAR(agent->metric("cpu_stall_seconds_total").value_or(0) / to_seconds(late), 0.8, 0.3);
}

// A timer on the other CPU wakes the owner, from an interrupt of a bystander.
TEST_F(StallOwners, AnIpiFromAnInterruptHasNoSender) {
  if (std::ranges::count(StallPrograms::unseen_on_this_kernel(), "IPIs' senders") > 0) {
    GTEST_SKIP() << "the kernel has no tracepoints for the senders of IPIs";
  }
  const UniqueFd timer(timerfd_create(CLOCK_MONOTONIC, 0));
  const itimerspec often{.it_interval = {.tv_nsec = 2'000'000}, .it_value = {.tv_nsec = 2'000'000}};
  timerfd_settime(timer.get(), 0, &often, nullptr);
  const Worker bystander(node->top(), 0, "bystander", spin);
  const Worker owner(container, kPinnedCpu, "poller", [&] {
    std::thread(spin).detach();
    run_at_priority(1);
    for (std::uint64_t count = 0; read(timer.get(), &count, sizeof(count)) > 0;) {
    }
  });
  // Each read moves the timer to the reader's CPU, so it is set again from here.
  for (const Instant end = read_clocks().monotonic + 1s; read_clocks().monotonic < end;) {
    timerfd_settime(timer.get(), 0, &often, nullptr);
    std::this_thread::sleep_for(3ms);
  }
  std::this_thread::sleep_for(300ms);
  const std::string answer = agent->get("/api/v1/stalls").body;
  EXPECT_TRUE(mentions(answer, R"("cause":"ipi")"));
  EXPECT_FALSE(answer.contains(R"("sender":"bystander")")) << answer;
}

}  // namespace
}  // namespace cpuwarden::test
