// The real binary against an API server that fails in each way, and then recovers.
#include <csignal>

#include "tests/faults/faulty_api_server.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

struct ApiFault {
  const char* name;
  int fault;
  const char* cause;
};

class FailingApi : public testing::TestWithParam<ApiFault> {
 protected:
  bool pods_are(const std::string& state) {
    const Arguments labels = {R"(source="pods")", fmt::format(R"(state="{}")", state)};
    return eventually([&] { return agent.metric("source_state", labels) == 1; }, 2min);
  }

  NodeFiles node;
  FaultyApiServer server;
  std::string config = node.write("config.yaml",
                                  "{kind: KubeletConfiguration, cpuManagerPolicy: static, "
                                  "reservedSystemCPUs: '0', cpuManagerReconcilePeriod: 100ms}");
  // It may repair the workload once a rule no longer stands in the way.
  std::string rules =
      node.write("ignore.yaml",
                 "version: 1\nignore: [{kind: core_leaked, reason: not yet, expires: 2100-01-01}]");
  Agent agent{node.flags() + Arguments{"--grace", "1s", "--kubelet.config", config, "--correct",
                                       "power-workloads", "--ignore-file", rules, "--kubeconfig",
                                       node.write("kubeconfig", server.kubeconfig())}};
};

TEST_P(FailingApi, IsShownStopsWritesAndEndsByItself) {
  const std::string since = agent.await_finding("core_leaked")["since"].text();

  server.set_fault(GetParam().fault);
  ASSERT_TRUE(pods_are("error")) << agent.err();
  EXPECT_TRUE(mentions(agent.err(), GetParam().cause));
  write_text(rules, "version: 1\nignore: []");
  ASSERT_TRUE(eventually([&] { return agent.metric("findings", {"core_leaked"}) == 1; }));
  EXPECT_EQ(agent.metric("check_up", {"core_leaked"}), 0);
  EXPECT_EQ(agent.await_finding("core_leaked")["since"].text(), since);
  EXPECT_EQ(agent.get("/healthz").status, 200);
  EXPECT_EQ(agent.metric("corrections_total"), 0);

  server.set_fault(FaultyApiServer::kNoFault);
  EXPECT_TRUE(pods_are("ok")) << agent.err();
  EXPECT_TRUE(eventually([&] { return agent.metric("corrections_total", {"applied"}) >= 1; }));
  EXPECT_GE(server.patches(), 1);
  EXPECT_LT(server.requests(), 100) << "it does not back off";
  agent.signal(SIGTERM);
  EXPECT_EQ(agent.wait(), 0) << agent.err();
}

INSTANTIATE_TEST_SUITE_P(
    Each, FailingApi,
    testing::Values(ApiFault{"Cut", FaultyApiServer::kCutsStreams, "cut in the middle of an event"},
                    ApiFault{"Stall", FaultyApiServer::kStalls, "does not answer"},
                    ApiFault{"Unauthorized", 401, "check the token"},
                    ApiFault{"Forbidden", 403, "ClusterRole"}, ApiFault{"Gone", 410, "410"},
                    ApiFault{"TooMany", 429, "429"}, ApiFault{"Broken", 500, "500"}),
    [](const auto& instance) { return instance.param.name; });

class SilentWatch : public testing::Test {
 protected:
  static std::string running_pod(const std::string& name) {
    return fmt::format(
        R"({{"metadata":{{"name":"{}","namespace":"default","uid":"{}"}},
             "spec":{{"nodeName":"worker","containers":[{{"name":"app"}}]}},
             "status":{{"phase":"Running","containerStatuses":[{{"name":"app","state":{{"running":{{}}}}}}]}}}})",
        name, uid_of(name));
  }

  [[nodiscard]] Arguments flags() const {
    return node.flags() +
           Arguments{"--grace",
                     "1s",
                     "--kubelet.flags",
                     "--config=/var/lib/kubelet/config.yaml --cpu-manager-reconcile-period=100ms",
                     "--kubeconfig",
                     node.write("kubeconfig", server.kubeconfig())};
  }

  NodeFiles node;
  FaultyApiServer server;
};

TEST_F(SilentWatch, APodThatItMissedIsNoOrphan) {
  Agent agent(flags());
  agent.await_finding("core_leaked");
  server.set_pods(running_pod("live"));
  node.start("live", cpus("0-7"));
  node.start("orphan", cpus("0-7"));
  agent.await_finding("cgroup_orphaned", uid_of("orphan"));
  EXPECT_FALSE(agent.err().contains("pod=live")) << agent.err();
}

TEST_F(SilentWatch, APodThatItKeepsHidesNoLeak) {
  server.set_pods(running_pod("dpdk"));
  node.pin("dpdk", {2});
  Agent agent(flags());
  agent.await_finding("core_leaked");
  server.set_pods("");
  node.remove_cgroup("dpdk");
  EXPECT_EQ(agent.await_finding("core_leaked", uid_of("dpdk"))["cpus"].text(), "2");
  EXPECT_TRUE(mentions(agent.report()["sources"]["pods"].dump(), "missed changes"));
}

}  // namespace
}  // namespace cpuwarden::test
