// The flight recorder, a pod's own causes and the verdict, on the real kernel.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/gap_log.h"
#include "tests/support/must.h"
#include "tests/support/planted_causes.h"

namespace cpuwarden::test {
namespace {

void become_realtime(int level) {
  const sched_param priority{.sched_priority = level};
  sched_setscheduler(0, SCHED_FIFO, &priority);
}

void read_zeros_for(Duration time) {
  const UniqueFd zeros(open("/dev/zero", O_RDONLY | O_CLOEXEC));
  static std::string buffer(kMebibyte, 1);
  for (const Instant end = read_clocks().monotonic + time; read_clocks().monotonic < end;) {
    std::ignore = read(zeros.get(), buffer.data(), buffer.size());
  }
}

// "NAME PID" of each process that had at least a millisecond, with its time. An interrupt counts
// with the process that it hit, since a busy hypervisor can stretch one to milliseconds.
std::vector<std::pair<std::string, Duration>> large_parts(const Stall& stall) {
  std::vector<std::pair<std::string, Duration>> parts;
  for (const StallPart& part : stall.parts) {
    const std::string name = fmt::format("{} {}", part.culprit.name, part.pid.value_or(0));
    const bool is_large = part.length >= 1ms && part.pid;
    if (!parts.empty() && (parts.back().first == name || !is_large)) {
      parts.back().second += part.length;
    } else if (is_large) {
      parts.emplace_back(name, part.length);
    }
  }
  return parts;
}

class Flights : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>();
    container = node->add_container("victim");
    etl = node->add_container("etl");
    move_to_cpu(0);
  }

  void start_agent(bool is_pinned, const Arguments& flags = {}) {
    if (is_pinned) {
      node->assign("victim", {kPinnedCpu});
    }
    agent.emplace(node->flags() + flags);
    ASSERT_TRUE(!is_pinned || eventually([&] {
      return agent->metric("cpu_stalls_total").has_value();
    })) << agent->err();
  }

  template <typename Found>
  Found ask(const std::string& route) {
    std::this_thread::sleep_for(300ms);  // a younger sample would be served again
    return from_history<Found>(must(Document::parse(agent->get("/api/v1/" + route).body)).root());
  }

  Duration lost_to(const std::string& culprit) {
    const std::vector<CulpritTime> all = ask<FoundStalls>("stalls").pods.at(0).culprits;
    const auto found =
        std::ranges::find(all, culprit, [](const CulpritTime& time) { return time.culprit.name; });
    return found != all.end() ? found->total : 0s;
  }

  // The victim, which no fair server helps, loses 30 ms to one process, and then 60 ms to another
  // that is busy in the kernel.
  void expect_both_in_order(const std::function<std::vector<Stall>()>& longest) {
    const Worker victim(container, kPinnedCpu, "server", [] {
      become_realtime(1);
      while (true) {
        std::this_thread::sleep_for(1ms);
      }
    });
    const WallTime start = read_clocks().wall + 500ms;
    const auto spun = share_with_workers<TimeRange>();
    const Worker first(node->top(), kPinnedCpu, "first", [&] {
      become_realtime(3);
      std::this_thread::sleep_until(start);
      spun->since = read_clocks().wall;
      spin_for(30ms);
      spun->until = read_clocks().wall;
      pause();
    });
    const Worker second(etl, kPinnedCpu, "second", [&] {
      become_realtime(2);
      std::this_thread::sleep_until(start + 10ms);
      read_zeros_for(60ms);
      pause();
    });
    std::this_thread::sleep_until(start + 200ms);
    const std::vector<Stall> found = longest();
    ASSERT_EQ(found.size(), 1U);
    const Stall& stall = found.front();
    SCOPED_TRACE(to_wire(stall).str());
    EXPECT_EQ(std::pair(stall.thread, stall.tid),
              std::pair(std::string("server"), std::optional(victim.pid())));
    EXPECT_EQ(stall.culprit.str(), "second (pod default/etl)");
    EXPECT_EQ(stall.pid, second.pid());
    const auto parts = large_parts(stall);
    ASSERT_EQ(parts.size(), 2U);
    EXPECT_EQ(parts[0].first, fmt::format("first {}", first.pid()));
    EXPECT_EQ(parts[1].first, fmt::format("second {}", second.pid()));
    EXPECT_NEAR(to_seconds(parts[0].second), to_seconds(spun->length()), 0.005);
    // What comes before the two is the wake-up of the idle CPU.
    EXPECT_LT(
        std::chrono::abs(stall.range().until - parts[0].second - parts[1].second - spun->since),
        5ms);
    Duration all{};
    for (const StallPart& part : stall.parts) {
      all += part.length;
    }
    EXPECT_NEAR(to_seconds(all), to_seconds(stall.length), 0.001);
    stack = stall.stack;
  }

  std::unique_ptr<LiveNode> node;
  std::string container;
  std::string etl;
  std::optional<Agent> agent;
  Arguments stack;
};

TEST_F(Flights, AStallHasItsThreadItsPartsInOrderAndItsCulpritsProcessAndStack) {
  start_agent(true);
  expect_both_in_order([&] { return ask<FoundStalls>("stalls?min=80ms").stalls; });
  EXPECT_EQ(std::ranges::count(stack, "vfs_read"), 1) << join(stack, " ");
  EXPECT_FALSE(join(stack, " ").contains("bpf"));
}

TEST_F(Flights, SoHasALongWaitOnASharedCpu) {
  start_agent(false);
  expect_both_in_order([&] { return ask<FoundWaits>("waits?pod=victim&min=80ms").longest; });
  EXPECT_TRUE(mentions(join(stack, " "), "pause")) << "it is taken as the culprit leaves the CPU";
}

class FaultFlights : public Flights, public testing::WithParamInterface<const char*> {};

// Where the kernel says that some CPU is tickless, the faults themselves take the samples.
INSTANTIATE_TEST_SUITE_P(TicklessCpus, FaultFlights, testing::Values("", "1"));

TEST_P(FaultFlights, CostWhatThePollerTimesAndRaiseNoFinding) {
  node->write("sys/devices/system/cpu/nohz_full", GetParam());
  start_agent(true, {"--stalls.budget", "50ms"});
  const auto gaps = share_with_workers<GapLog>();
  const Worker poller(container, kPinnedCpu, "poller", [&] {
    setpriority(PRIO_PROCESS, 0, -20);
    for (int i = 0; i < 5; ++i) {
      spin_for(200ms);
      const WallTime start = read_clocks().wall;
      while (read_clocks().wall < start + 300ms) {
        touch_new_memory(kMebibyte);
      }
      gaps->add({start, read_clocks().wall - start});
    }
    spin();
  });
  ASSERT_TRUE(eventually([&] { return gaps->all().size() == 5; }));
  // The rest of that time is the poller's own, and that of the unmapping.
  EXPECT_NEAR(to_seconds(lost_to("page_faults")), 1.1, 0.4);
  const FoundStalls found = ask<FoundStalls>("stalls");
  const Verdict verdict = found.verdicts().at(0);
  EXPECT_EQ(verdict.culprit, "its own page faults");
  EXPECT_FALSE(verdict.remedy.text().contains("nohz_full"));
  ASSERT_TRUE(verdict.worst);
  EXPECT_EQ(verdict.worst.value_or(Stall{}).tid, poller.pid());
  for (const Stall& stall : found.stalls) {
    EXPECT_TRUE(!stall.culprit.is_estimate() || std::ranges::any_of(gaps->all(), [&](const Gap&
                                                                                         gap) {
      return stall.time > gap.start - 15ms && stall.range().until < gap.start + gap.length + 15ms;
    })) << to_wire(stall).str();
  }
  const std::string audit = agent->report()["time"].text();
  ASSERT_TRUE(eventually([&] { return agent->report()["time"].text() != audit; }));
  EXPECT_TRUE(findings_of(agent->report(), "pod_stalled").empty());
}

TEST_P(FaultFlights, SystemCallsWithAFewFaultsAreNone) {
  node->write("sys/devices/system/cpu/nohz_full", GetParam());
  start_agent(true);
  const Worker poller(container, kPinnedCpu, "poller", [] {
    while (true) {
      read_zeros_for(2ms);
      touch_new_memory(4096);
    }
  });
  ASSERT_TRUE(eventually([&] { return poller.run_time() > 2s; }));
  EXPECT_LT(lost_to("page_faults"), poller.run_time() / 20);
}

// The kernel's own account of memory pressure is not on every kernel, so the witness is a bound.
TEST_F(Flights, ReclaimInTheOwnerIsAStallAndEndsWithIt) {
  start_agent(true);
  const MemoryLimit limit(*node, container);
  {
    const Worker reader(container, kPinnedCpu, "reader", [&] { limit.read_past_it(); });
    ASSERT_TRUE(eventually([&] { return reader.run_time() > 1s; }));
    reader.pause();
    EXPECT_GT(lost_to("reclaim"), reader.run_time() / 20);
    EXPECT_LT(lost_to("reclaim"), reader.run_time() * 0.9);
  }
  const Duration before = lost_to("reclaim");
  const Worker poller(container, kPinnedCpu, "poller", spin);
  EXPECT_NEAR(to_seconds(lost_to("reclaim")), to_seconds(before), 0.001);
}

TEST_F(Flights, AnOpenFindingOutlastsACrash) {
  const Worker poller(container, kPinnedCpu, "poller", spin);
  start_agent(true, {"--stalls.budget", "100ms"});
  const Worker hog(node->top(), kPinnedCpu, "hog", [] {
    become_realtime(1);
    spin_for(200ms);
    pause();
  });
  const Json before = agent->await_finding("pod_stalled");
  const std::string since = before["since"].text();
  EXPECT_NEAR(agent->metric("finding_lost_seconds", {R"(culprit="hog ()"}).value_or(0), 0.2, 0.02);
  for (const int signal : {SIGKILL, SIGTERM}) {
    agent->signal(signal);
    agent->wait();
    agent.emplace(node->flags() + Arguments{"--stalls.budget", "100ms"});
    const Document report = agent->report();
    ASSERT_EQ(findings_of(report, "pod_stalled").size(), 1U) << signal;
    EXPECT_EQ(findings_of(report, "pod_stalled").front()["since"].text(), since);
    EXPECT_EQ(report["checks"]["pod_stalled"].text(), "ran");
  }
  EXPECT_FALSE(
      agent->get("/api/v1/history").body.contains("closed\",\"message\":\"critical pod_stalled"));
}

class PlantedLive : public testing::TestWithParam<std::string> {};

TEST_P(PlantedLive, TheVerdictNamesTheCause) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  EXPECT_EQ(miss_of_planted(GetParam(), 1), "");
}

INSTANTIATE_TEST_SUITE_P(Causes, PlantedLive, testing::ValuesIn(plantable_causes()),
                         [](const auto& cause) { return cause.param; });

}  // namespace
}  // namespace cpuwarden::test
