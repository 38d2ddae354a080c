// The plugin's commands about one pod or node, against the real agent behind a stand-in API server.
#include "agent/io/documents.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/node_files.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {
namespace {

class OneNode : public testing::Test {
 protected:
  OneNode() {
    node.pin("dpdk", cpus("2-3"));
    agent.emplace(node.flags() + Arguments{"--node-name=worker"});
    api.add_agent("worker", [this](const std::string& path) {
      const std::scoped_lock lock(mutex);
      last_path = path;
      return agent->get(path);
    });
    api.add_node("bare");
    add_workload("dpdk", "worker");
  }

  void add_workload(const std::string& name, const std::string& on,
                    const std::string& ns = "default") {
    api.add_pod({.name = name, .node = on, .ns = ns, .component = ""});
  }

  [[nodiscard]] std::string output(const Arguments& arguments) const {
    const Finished done = api.plugin(arguments);
    EXPECT_EQ(done.status, 0) << done.err;
    return done.out;
  }

  [[nodiscard]] std::string error(const Arguments& arguments) const {
    const Finished done = api.plugin(arguments);
    EXPECT_EQ(done.status, 2) << done.out;
    EXPECT_FALSE(done.err.contains("--agent ")) << done.err;
    return done.err;
  }

  std::string asked() {
    const std::scoped_lock lock(mutex);
    return last_path;
  }

  NodeFiles node;
  std::optional<Agent> agent;
  std::mutex mutex;
  std::string last_path;
  FleetApi api;
};

TEST_F(OneNode, APodIsFoundByEachFormOfItsName) {
  for (const Arguments& name : {Arguments{"dpdk"},
                                {"pod/dpdk"},
                                {"default/dpdk", "-n", "other"},
                                {"dpdk", "-A"},
                                {"dpdk", "--node", "worker"}}) {
    EXPECT_TRUE(mentions(output(Arguments{"explain"} + name), "default/dpdk"));
  }
}

TEST_F(OneNode, EachCommandAnswersInEachFormat) {
  EXPECT_TRUE(mentions(output({"top", "worker"}), "default/dpdk"));
  EXPECT_TRUE(mentions(output({"history", "node/worker"}), "started"));
  for (const auto& [command, field] : {std::pair{Arguments{"explain", "dpdk"}, "pod"},
                                       {{"stalls", "dpdk"}, "stalls"},
                                       {{"history", "worker"}, "events"},
                                       {{"isolation", "worker"}, "settings"},
                                       {{"top", "worker"}, "cpus"}}) {
    SCOPED_TRACE(command.front());
    EXPECT_FALSE(output(command).empty());
    EXPECT_TRUE(must(Document::parse(output(command + Arguments{"-ojson"})))[field]);
    EXPECT_TRUE(must(parse_documents(output(command + Arguments{"-oyaml"}))).at(0)[field]);
  }
}

TEST_F(OneNode, TimesReachTheAgent) {
  std::ignore = output({"stalls", "dpdk", "--since=2020-01-02T04:00:00+01:00", "--min=2ms"});
  EXPECT_TRUE(mentions(asked(), "/api/v1/stalls?since=2020-01-02T03%3A00%3A00"));
  EXPECT_TRUE(mentions(asked(), "min=2000000ns&namespace=default&pod=dpdk"));
  EXPECT_TRUE(mentions(error({"history", "worker", "--until=3h"}), "before the history begins"));
  EXPECT_TRUE(mentions(error({"explain", "dpdk", "--at=3h"}), "before the history begins"));
  EXPECT_TRUE(mentions(error({"history", "worker", "--since=noon"}), "--since: 'noon'"));
}

TEST_F(OneNode, EachFailureNamesItsCause) {
  add_workload("pending", "");
  add_workload("ended", "worker");
  add_workload("far", "bare");
  add_workload("dpdk", "worker", "telco");
  api.add_agent("old", serving("cpuwarden serves /metrics", 404));
  EXPECT_TRUE(mentions(error({"explain"}), "takes one POD"));
  EXPECT_TRUE(mentions(error({"explain", "a/b/c"}), "is not a pod's name"));
  EXPECT_TRUE(mentions(error({"explain", "nope"}), "there is no pod nope in namespace default"));
  EXPECT_TRUE(mentions(error({"explain", "dpdk", "-A"}), "each of default, telco"));
  EXPECT_TRUE(mentions(error({"explain", "pending"}), "on no node yet"));
  EXPECT_TRUE(mentions(error({"explain", "ended"}), "sees no pod default/ended"));
  EXPECT_TRUE(mentions(error({"stalls", "ended"}), "nor in its history"));
  EXPECT_TRUE(mentions(error({"stalls", "dpdk", "--node=worker,bare"}), "pass one --node"));
  EXPECT_TRUE(mentions(error({"stalls", "far"}), "node bare: missing"));
  EXPECT_TRUE(mentions(error({"top", "nope"}), "there is no node 'nope'"));
  EXPECT_TRUE(mentions(error({"history", "old"}), "has no /api/v1/status. Upgrade it"));
}

TEST_F(OneNode, AStuckAgentIsShownButNotAsHealthy) {
  ServedScene scene;
  scene.pin("dpdk", "2");
  scene.audit().audit();
  api.add_agent("stuck", [&](const std::string& path) {
    Response response = scene.store.answer(path, scene.now.monotonic + 10min);
    return Reply{response.status, std::move(response.body)};
  });
  const Finished top = api.plugin({"top", "stuck"});
  EXPECT_EQ(top.status, 2);
  EXPECT_TRUE(mentions(top.out, "default/dpdk"));
  EXPECT_TRUE(mentions(top.err, "its last audit ended 600 seconds ago"));
}

TEST_F(OneNode, TopIsLiveOnATerminalUntilItsUserLeaves) {
  NEEDS(is_installed("script"), "script");
  const Finished done =
      run({"env", "TERM=xterm", "KUBECONFIG=" + api.kubeconfig(),
           fmt::format("PLUGIN={}", CPUWARDEN_PLUGIN), "sh", "-c",
           R"({ for _ in $(seq 600); do grep -qs dpdk "$0" && break; sleep 0.1; done; printf q; } |
                                script -qefc 'stty rows 30 cols 100; exec "$PLUGIN" top worker' "$0")",
           node.path("typescript")});
  EXPECT_EQ(done.status, 0);
  EXPECT_TRUE(mentions(done.out, "\033[?1049h"));
  EXPECT_TRUE(mentions(done.out, "\033[?1049l"));
}

}  // namespace
}  // namespace cpuwarden::test
