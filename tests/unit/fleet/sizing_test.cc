// Real agents answer from made-up histories, and the plugin merges them.
#include "agent/history/history_store.h"
#include "agent/history/open_hours.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/node/derive/sizing/forecast.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/made_up_history.h"
#include "tests/support/must.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Quantity in_millis(std::int64_t amount) { return Quantity::from_millis(amount); }

// For two days, one period in twenty of the Deployment's pod has wanted `peak`, and the others 50m.
class SizedNode : public NodeFiles {
 public:
  SizedNode(const std::string& pod, std::int64_t peak, const CpuSpec& spec) {
    start(pod, cpus("0-7"));
    std::vector<std::int64_t> wanted(36'000, 50);
    for (std::size_t period = 0; period < wanted.size(); period += 20) {
      wanted[period] = peak;
    }
    {
      HistoryStore store(path("state/history"), 32 * kMebibyte);
      const WallTime last = std::chrono::floor<std::chrono::hours>(read_clocks().wall);
      for (WallTime end = last - 47h; end <= last; end += 1h) {
        store.add({.demands = {{{.range = {end - 1h, end},
                                 .pod = {"default", pod},
                                 .container = "app",
                                 .workload = pod.substr(0, pod.find('-')),
                                 .spec = spec,
                                 .limit = spec.limit,
                                 .observed = 1h,
                                 .ran = 4min,
                                 .throttled = 10s,
                                 .periods = 36'000,
                                 .throttled_periods = spec.limit.is_zero() ? 0U : 1800U},
                                QuotaReplay().add(wanted)}}},
                  {{}, end + 1min});
      }
    }
    agent.emplace(flags() + Arguments{"--bpf", "off"});
  }

  [[nodiscard]] Finished ask(const Arguments& words) const {
    return run(Arguments{cpuwarden_binary(), "sizing", "--agent", agent->address()} + words);
  }

  // It stands in for one that has BPF.
  [[nodiscard]] AgentStandIn recording() const {
    return [this](const std::string& path) {
      Reply reply = agent->get(path);
      if (const std::size_t at = reply.body.find("unrecorded_because"); at != std::string::npos) {
        reply.body[at] = '_';
      }
      return reply;
    };
  }

  std::optional<Agent> agent;
};

const CpuSpec kTight{"deployment", in_millis(100), in_millis(200)};

TEST(FleetSizing, MergesReplicasRanksThemAndPrintsTheirCommands) {
  const SizedNode a("web-0", 300, kTight);
  const SizedNode b("web-1", 400, kTight);
  const SizedNode c("cache-0", 100, {"statefulset", in_millis(2000)});
  FleetApi api;
  api.add_agent("a", a.recording());
  api.add_agent("b", b.recording());
  api.add_agent("c", c.recording());
  const Finished all = api.plugin({"sizing", "-A"});
  EXPECT_EQ(all.status, 0) << all.err;
  EXPECT_EQ(all.out.substr(all.out.find('\n')), R"(

Throttled by their limits
WORKLOAD     CONTAINER  PODS  LOST  OF PERIODS  LIMIT  NEEDS
default/web  app        2     16m   5.0%        200m   400m

Have CPUs to spare
WORKLOAD       CONTAINER  PODS  COULD FREE  REQUEST  PINNED  IDLE CORE-HOURS
default/cache  app        1     1.92        2        -       -

Each of these replaces the workload's pods:
kubectl -n default set resources deployment/web -c app --limits=cpu=400m
kubectl -n default set resources statefulset/cache -c app --requests=cpu=80m

2 of 2 containers are listed. Name a pod for its own figures and advice.
)");
  EXPECT_TRUE(mentions(api.plugin({"sizing", "-n", "other"}).out, "0 of 0 containers"));
  EXPECT_FALSE(api.plugin({"sizing", "--node", "c"}).out.contains("set resources"));
  api.add_agent("d", serving("", 500));
  const Finished partial = api.plugin({"sizing"});
  EXPECT_EQ(partial.status, 2);
  EXPECT_FALSE(partial.out.contains("statefulset/cache"));
}

TEST(FleetSizing, OnePodGetsItsForecastAndBadInputAClearError) {
  const SizedNode node("web-0", 400, kTight);
  EXPECT_TRUE(mentions(unwrapped(node.ask({"default/web-0", "--limit", "300m"})),
                       "A limit of 300m would throttle it in 5.0% of the periods"));
  EXPECT_TRUE(mentions(unwrapped(node.ask({"default/web-0", "--throttled", "20"})),
                       "Its limit of 200m is enough"));
  EXPECT_TRUE(mentions(node.ask({"default/web-9"}).err, "Did you mean default/web-0?"));
  const Finished bad = node.ask({"default/web-0", "--limit", "half"});
  EXPECT_EQ(bad.status, 2);
  EXPECT_TRUE(mentions(bad.err, "write one like 500m"));
  EXPECT_EQ(node.agent->get("/api/v1/sizing?limit=-1").status, 400);
  EXPECT_EQ(node.agent->get("/api/v1/sizing?namespace=default&pod=none").status, 404);
}

TEST(FleetSizing, TheHoursOfAWeekSurviveCoarsening) {
  const Scratch folder;
  MadeUpNode node(3, 1);
  const WallTime start(20'000 * 24h);
  HistoryStore store(folder.root(), kMi / 2);
  for (Duration time = 1min; time <= 16h; time += 1min) {
    const Now now{Instant(time), start + time};
    MadeUpNode::feed(store, node.minute(now), now);
  }
  const HistoryReader history = store.reader(std::string{kDemandRecord});
  ASSERT_EQ(history.segments.front().coarseness, Coarseness::kQuarters);
  const FoundSizing found = find_sizing(history, {}, {});
  ASSERT_EQ(found.containers.size(), 3U);
  EXPECT_EQ(found.containers.front().observed, 16h);
}

TEST(FleetSizing, JobsThatHaveGoneLeaveRoomInTheHour) {
  const WallTime start(20'000 * 24h);
  const auto demand_of = [](const std::string& pod, WallTime until) {
    return ContainerDemand{{.range = {until - 10s, until},
                            .pod = {"default", pod},
                            .container = "app",
                            .observed = 10s}};
  };
  OpenHours hours;
  for (std::size_t job = 0; job < OpenHours::kMostContainers; ++job) {
    hours.add(demand_of(std::to_string(job), start + 1min));
  }
  Blocks ended;
  hours.end_all_but({start + 1min, start + 2min}, ended);
  EXPECT_EQ(ended.bytes(), 0U);
  hours.end_all_but({start + 3min, start + 4min}, ended);
  EXPECT_GT(ended.bytes(), 0U);
  hours.add(demand_of("web", start + 4min));
  EXPECT_TRUE(hours.needed_limit({{"default", "web"}, "app"}));
}

}  // namespace
}  // namespace cpuwarden::test
