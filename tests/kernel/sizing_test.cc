#include <unistd.h>
#include <thread>
#include "tests/support/expect.h"
#include "tests/support/sized_loads.h"

namespace cpuwarden::test {
namespace {

class Sizing : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node.emplace();
    agent.emplace(node->flags());
  }

  [[nodiscard]] std::string ask(const Arguments& command) const {
    return unwrapped(
        run(Arguments{cpuwarden_binary()} + command + Arguments{"--agent", agent->address()}));
  }

  std::optional<LiveNode> node;
  std::optional<Agent> agent;
};

TEST_F(Sizing, AForecastComesTrueFromARunWithNoLimitAndFromAThrottledOne) {
  const Loads loads = {{"threads", seeded_loads(2).at("threads")}};
  const LoadRun free = run_loads(*node, loads, {}, 25s).at("threads");
  const int tight = needed_millis(*agent, free.pod, 25);
  const LoadRun throttled = run_loads(*node, loads, {{"threads", tight}}, 25s).at("threads");
  ASSERT_GT(throttled.throttled_share, 0.1);
  EXPECT_NEAR(forecast_share(*agent, free.pod, tight), throttled.throttled_share, 0.05);

  const Document seen = ask_sizing(*agent, throttled.pod);
  EXPECT_EQ(seen["limit"].text(), fmt::format("{}m", tight));
  EXPECT_NEAR(std::stod(seen["throttled_share"].text()), throttled.throttled_share, 0.02);
  // What ran under the limit never exceeds it, so only the undone throttling can show this.
  // A round limit might throttle so little that a forecast of none would pass.
  int eased = tight;
  while (forecast_share(*agent, free.pod, eased + 5) > 0.07) {
    eased += 5;
  }
  ASSERT_GT(eased, tight);
  EXPECT_NEAR(forecast_share(*agent, throttled.pod, eased), forecast_share(*agent, free.pod, eased),
              0.05);
  EXPECT_NEAR(agent->metric("container_cpu_limit_needed_cores", {free.pod}).value_or(0),
              needed_millis(*agent, free.pod, 1) / 1000.0, 1e-9);
}

TEST_F(Sizing, AHogUnderALimitGetsOnlyABoundAndExplainHasItsFigure) {
  const std::string pod = run_loads(*node, {{"hog", spin}}, {{"hog", 200}}, 4s).at("hog").pod;
  EXPECT_TRUE(mentions(ask_sizing(*agent, pod)["advice"].text(), "hides how much it wants"));
  const std::string text = ask({"sizing", "default/" + pod, "--limit", "300m"});
  EXPECT_TRUE(mentions(text, "A limit of 300m would throttle it in at least"));
  EXPECT_TRUE(mentions(ask({"sizing"}), "Throttled by their limits"));
  EXPECT_TRUE(mentions(ask({"explain", "default/" + pod, "--at", "4s"}), "set the CPU limit to"));
}

TEST_F(Sizing, APollerThatKeepsItsCpuWantsAllOfItAndASleeperLeavesItIdle) {
  const Worker poller(node->add_container("poller"), 1, "poller", spin);
  std::this_thread::sleep_for(4s);
  EXPECT_EQ(needed_millis(*agent, "poller", 1), 1000);
  EXPECT_GT(forecast_share(*agent, "poller", 800), 0.9);
  poller.end();

  node->assign("idler", {kPinnedCpu});
  const Worker idler(node->add_container("idler"), kPinnedCpu, "idler", [] { pause(); });
  const Worker daemon(node->top(), kPinnedCpu, "daemon", spin);
  std::this_thread::sleep_for(2s);
  const Document sizing = ask_sizing(*agent, "idler");
  EXPECT_NEAR(std::stod(sizing["idle_pinned_seconds"].text()),
              std::stod(sizing["observed_seconds"].text()), 0.3);
}

}  // namespace
}  // namespace cpuwarden::test
