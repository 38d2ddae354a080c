// Waits on the real kernel, against a scheduler trace and the kernel's own run delay.
#include <sched.h>

#include <list>
#include <thread>

#include "agent/history/search.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/tracing/tracer.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/scene.h"
#include "tests/support/wait_mix.h"

namespace cpuwarden::test {
namespace {

class WaitAccuracy : public testing::TestWithParam<unsigned> {};

TEST_P(WaitAccuracy, ASeededMixIsSplitAsTheTraceSplitsIt) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  const auto limited = static_cast<Limited>(GetParam() % 4);
  for (const auto& [pod, waits] : compare_waits(GetParam(), limited)) {
    SCOPED_TRACE(pod + ": " + waits.str());
    ASSERT_GT(waits.waited, 0);
    if (waits.run_delay > 0) {
      // Linux 6.12 adds a sleep to the run delay if it moves the sleeper, and the trace does not.
      const bool has_sleeps = waits.run_delay > 1.01 * std::max(waits.traced, waits.waited);
      EXPECT_NEAR(waits.waited / (has_sleeps ? waits.traced : waits.run_delay), 1, 0.02);
    }
    EXPECT_LE(waits.error_of(waits.agent), 5);
    EXPECT_LT(waits.causes.at("unknown") / waits.waited, 0.02);
    const bool is_by_parent = limited == Limited::kAncestor;
    EXPECT_EQ(waits.causes.at("own_limit") > 0, pod == "limited" && !is_by_parent);
    EXPECT_TRUE(pod == "realtime" ||
                (waits.causes.at("parent_limit") > 0) == (pod == "limited" && is_by_parent));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, WaitAccuracy, testing::Range(0U, 8U));

class PodWaitsLive : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>();
    web = node->add_container("web");
    etl = node->add_container("etl-5d8f7c9b64-x7k2p");
    move_to_cpu(0);
  }

  PodWaits waits_of(const std::string& pod) {
    std::this_thread::sleep_for(300ms);  // a younger sample would be served again
    const auto found = from_history<FoundWaits>(
        must(Document::parse(agent->get("/api/v1/waits?pod=" + pod).body)).root());
    return found.pods.empty() ? PodWaits{} : found.pods.front();
  }
  static double share_of(const PodWaits& waits, WaitCause cause) {
    return to_seconds(waits.causes.at(std::to_underlying(cause))) / to_seconds(waits.waited());
  }
  [[nodiscard]] std::string output_for(const Arguments& command) const {
    return output_of(Arguments{cpuwarden_binary()} + command +
                     Arguments{"--agent", agent->address()});
  }

  std::unique_ptr<LiveNode> node;
  std::string web;
  std::string etl;
  std::optional<Agent> agent;
};

TEST_F(PodWaitsLive, EveryInterfaceNamesTheNoisyNeighbour) {
  const std::string objects =
      node->write("objects.yaml", fmt::format(R"(
apiVersion: v1
kind: Node
metadata: {{name: worker}}
---
apiVersion: v1
kind: Pod
metadata: {{name: web, namespace: default, uid: {}, annotations: {{cpuwarden.dev/max-wait: 20%}}}}
spec: {{nodeName: worker, containers: [{{name: app, resources: {{requests: {{cpu: 900m}}}}}}]}}
---
apiVersion: v1
kind: Pod
metadata: {{name: etl-5d8f7c9b64-x7k2p, namespace: default, uid: {}}}
spec: {{nodeName: worker, containers: [{{name: app, resources: {{requests: {{cpu: 10m}}}}}}]}}
)",
                                              uid_of("web"), uid_of("etl-5d8f7c9b64-x7k2p")));
  agent.emplace(node->flags() +
                Arguments{"--grace", "0", "--objects", objects, "--node-name", "worker"});
  const Worker victim(web, 1, "server", spin);
  const Worker hog(etl, 1, "hog", spin);
  const Json finding = agent->await_finding("pod_contended");
  EXPECT_EQ(finding["pod"].text() + " " + finding["severity"].text(), "web warning");
  EXPECT_TRUE(mentions(finding["message"].text(), "for pod default/etl-5d8f7c9b64-x7k2p"));
  EXPECT_EQ(findings_of(agent->report(), "pod_contended").size(), 1U)
      << "the hog is over its request";

  EXPECT_GT(agent->metric("container_wait_seconds_total", {R"(pod="web")", R"(cause="pod")"}), 0.1);
  EXPECT_GT(agent->metric("pod_wait_culprit_seconds_total", {R"(pod="web")", R"(culprit="etl")"}),
            0.1);
  EXPECT_GT(agent->metric("workload_wait_caused_seconds_total",
                          {R"(workload="etl")", R"(over_request="true")"}),
            0.1);
  EXPECT_GT(agent->metric("workload_wait_caused_seconds_total",
                          {R"(workload="web")", R"(over_request="false")"}),
            0.1);
  EXPECT_TRUE(mentions(output_for({"waits", "default/web"}), "pod default/etl-5d8f7c9b64-x7k2p"));
  EXPECT_TRUE(mentions(output_for({"waits", "--since", "1m"}), "workload default/etl"));
  EXPECT_TRUE(mentions(output_for({"top", "--once"}), "default/web, for pod default/etl"));
}

TEST_F(PodWaitsLive, AThrottledPodOnAQuietCpuBlamesNobody) {
  const CpuQuota quota(*node, web, 20);
  agent.emplace(node->flags());
  const Worker victim(web, 1, "server", [&] {
    quota.enter(web);
    spin();
  });
  ASSERT_TRUE(eventually([&] { return victim.run_delay() > 2s; }));
  EXPECT_GT(share_of(waits_of("web"), WaitCause::kOwnLimit), 0.95);
}

TEST_F(PodWaitsLive, AWaitThatGoesOnIsReportedAndNotCountedTwice) {
  agent.emplace(node->flags());
  const Worker victim(web, 1, "server", [] {
    const sched_param lowest{.sched_priority = 1};
    sched_setscheduler(0, SCHED_FIFO, &lowest);
    while (true) {
      std::this_thread::sleep_for(10ms);
    }
  });
  std::this_thread::sleep_for(100ms);
  {
    const Worker hog(etl, 1, "hog", [] {
      const sched_param higher{.sched_priority = 2};
      sched_setscheduler(0, SCHED_FIFO, &higher);
      spin_for(20s);
    });
    PodWaits waits;
    ASSERT_TRUE(eventually([&] { return (waits = waits_of("web")).waited() > 2s; }, 15s));
    EXPECT_LT(victim.run_delay(), 1s) << "the kernel adds a wait only at its end";
    EXPECT_EQ(waits.parts().front().str(), "pod default/etl-5d8f7c9b64-x7k2p");
  }
  victim.pause();
  EXPECT_NEAR(to_seconds(waits_of("web").waited()) / to_seconds(victim.run_delay()), 1, 0.02);
}

TEST_F(PodWaitsLive, AFullTableLosesNamesAndNoTime) {
  std::list<std::string> containers = {web, etl};
  for (int i = 0; i < 6; ++i) {
    containers.push_back(node->add_container(fmt::format("pod-{}", i)));
  }
  CgroupTree tree(node->layout().root);
  const auto tracer = must(Tracer::start(tree, 2048, {}, HostPaths::under("/"), {.rows = 4}));
  Scene scene;
  read_pod_cgroups(tree, scene.cgroups);
  std::list<Worker> workers;
  for (const std::string& container : containers) {
    workers.emplace_back(container, 1, "busy", spin);
  }
  std::this_thread::sleep_for(1s);
  std::ranges::for_each(workers, &Worker::pause);
  Duration run_delay{};
  for (const Worker& worker : workers) {
    run_delay += worker.run_delay();
  }
  tracer->sample(scene, std::chrono::steady_clock::now());
  Waits all;
  for (const ContainerWaits& waits : tracer->waits().recent_waits.back()->containers) {
    all += waits;
  }
  EXPECT_NEAR(to_seconds(all.waited()) / to_seconds(run_delay), 1, 0.02);
  EXPECT_EQ(all.parts().front().str(), "other pods (the table of names was full)");
  EXPECT_GT(tracer->observation({}).wait_totals.found_no_row, run_delay / 2);
}

TEST_F(PodWaitsLive, TurnedOffItSaysSoAndStillCountsRunDelay) {
  agent.emplace(node->flags() + Arguments{"--waits", "off"});
  const Worker victim(web, 1, "server", spin);
  const Worker hog(etl, 1, "hog", spin);
  EXPECT_TRUE(eventually([&] { return agent->metric("container_run_delay_seconds_total") > 0.5; }));
  EXPECT_FALSE(agent->metric("container_wait_seconds_total"));
  EXPECT_TRUE(mentions(output_for({"waits"}), "turned off by --waits off"));
}

}  // namespace
}  // namespace cpuwarden::test
