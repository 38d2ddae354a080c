#include "tests/e2e/plugin.h"

#include "agent/base/version.h"
#include "tests/e2e/node.h"
#include "tests/e2e/release.h"
#include "tests/support/chart.h"

namespace cpuwarden::test {
namespace {

class Plugin : public Node {
 protected:
  void TearDown() override {
    if (!IsSkipped()) {
      kubectl({"delete", "--ignore-not-found", "node/bare", "serviceaccount/sre",
               "serviceaccount/dev"});
    }
    Node::TearDown();
  }

  // Its user logs in by a credential plugin, as on a managed cluster.
  [[nodiscard]] Arguments as_account(const std::string& account) const {
    kubectl({"create", "serviceaccount", account});
    const std::string credential = files.write(
        account + ".json",
        fmt::format(R"({{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
                        "status": {{"token": "{}"}}}})",
                    kubectl({"create", "token", account})));
    return {"--kubeconfig", files.write(account, fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "https://127.0.0.1:6443", certificate-authority: "{}"}}}}]
users:
- name: u
  user:
    exec: {{apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: ["{}"]}}
)",
                                                             lab_file("server.crt"), credential))};
  }

  // Its user is in the group sre, by a client certificate.
  [[nodiscard]] Arguments with_certificate() const {
    output_of({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
               "/O=sre/CN=on-call", "-CA", lab_file("server.crt"), "-CAkey", lab_file("server.key"),
               "-keyout", files.path("user.key"), "-out", files.path("user.crt")});
    return {"--kubeconfig", files.write("by-certificate", fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "https://127.0.0.1:6443", certificate-authority: "{}"}}}}]
users: [{{name: u, user: {{client-certificate: user.crt, client-key: user.key}}}}]
)",
                                                                      lab_file("server.crt")))};
  }

  static std::string state_of(const std::string& node, const Arguments& flags = {}) {
    return plugin_json(Arguments{"findings"} + flags)["unreachable_because"][node]["agent"].text();
  }

  static void expect_each_command_to_answer(const Arguments& login) {
    const auto output = [&](const Arguments& command) {
      const Finished done = plugin(command + login);
      EXPECT_EQ(done.status, 0) << command.front() << ": " << done.out << done.err;
      return done.out;
    };
    EXPECT_TRUE(mentions(output({"preflight"}), "1 safe."));
    EXPECT_TRUE(mentions(output({"doctor", "-o", "wide"}), "topologyManagerPolicy"));
    EXPECT_TRUE(mentions(output({"fit", "--cpus", "2", "--memory", "64Mi"}), "1 admitted."));
    EXPECT_TRUE(mentions(output({"top", "worker", "--once"}), "default/dpdk"));
    EXPECT_TRUE(mentions(output({"explain", "dpdk"}), "default/dpdk"));
    EXPECT_TRUE(mentions(output({"waits"}), "MOSTLY FOR"));
    EXPECT_TRUE(mentions(output({"waits", "dpdk"}), "default/dpdk ran for"));
    EXPECT_TRUE(plugin_json(Arguments{"stalls", "dpdk", "-A"} + login)["stalls"].is_array());
    EXPECT_TRUE(
        plugin_json(Arguments{"history", "worker", "--since", "1h"} + login)["events"].is_array());
    EXPECT_EQ(plugin_json(Arguments{"isolation", "worker"} + login)["schema"].integer(), 1);
  }

  Scratch files;
};

TEST_F(Plugin, ReadsTheChartsAgentsThroughKubectlWithTheReaderRole) {
  const Arguments sre = as_account("sre");
  Release release(
      "reader: {enabled: true, subjects: [{kind: ServiceAccount, name: sre, namespace: default}, "
      "{kind: Group, name: sre}]}");
  kubectl({"rollout", "status", "-n", Release::kNamespace, "deploy/warden-cpuwarden-cluster",
           "--timeout=4m"});
  EXPECT_EQ(state_of("worker", sre), "down") << "there is no route to the pods yet";
  const PodNetwork network;

  const CpuSet pinned = start("dpdk", 2);
  Document status;
  ASSERT_TRUE(eventually(
      [&] {
        status = plugin_json(Arguments{"status"} + sre);
        return status["nodes"].items().at(0)["cpus"]["pinned"].integer() == 2;
      },
      kMaxWait))
      << status.root().dump();
  EXPECT_EQ(status["nodes"].items().at(0)["version"].text(), version());
  EXPECT_EQ(status["cluster"]["agent"].text(), "ok");
  EXPECT_EQ(texts(status["unreachable"]), Arguments{});
  expect_each_command_to_answer(sre);
  EXPECT_TRUE(
      mentions(kubectl_with_plugin({"__complete", "cpuwarden", "top", "wo"}).out, "worker\n"));

  const std::string cpuset = cgroup_file("dpdk", "app", "cpuset.cpus");
  guest("echo 0-7 >" + cpuset);
  release.await_finding("cpuset_drift");
  EXPECT_EQ(plugin(Arguments{"findings"} + sre).status, 1);
  const Document findings = plugin_json(Arguments{"findings"} + sre);
  EXPECT_EQ(findings_of(findings, "cpuset_drift").at(0)["node"].text(), "worker");
  guest(fmt::format("echo {} >{}", pinned.str(), cpuset));

  guest("systemctl stop kubelet");
  EXPECT_TRUE(
      mentions(plugin(Arguments{"status"} + with_certificate()).out, "2 of 2 agents answered"));
  guest("systemctl start kubelet");

  const Finished refused = plugin(Arguments{"status"} + as_account("dev"));
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(mentions(refused.err, "reader role"));
  for (const char* right : {"get pods/proxy", "create serviceaccounts/token"}) {
    kubectl({"patch", "role", "-n", Release::kNamespace, "warden-cpuwarden-reader", "--type=json",
             "-p", R"([{"op": "remove", "path": "/rules/1"}])"});
    EXPECT_TRUE(eventually([&] {
      return plugin(Arguments{"history", "worker"} + sre).err.contains(right);
    })) << right;
  }
  kubectl({"delete", "rolebinding", "-n", Release::kNamespace, "warden-cpuwarden-reader"});
  EXPECT_TRUE(eventually([&] { return state_of("worker", sre) == "forbidden"; }));

  // No DaemonSet's pod goes to a node without the label of its operating system.
  apply_yaml("{apiVersion: v1, kind: Node, metadata: {name: bare}}");
  EXPECT_EQ(state_of("bare"), "missing");
  EXPECT_EQ(plugin({"preflight"}).status, 2);
  EXPECT_EQ(plugin({"preflight", "-l", "kubernetes.io/hostname=worker"}).status, 0);
}

TEST_F(Plugin, TheNodesConditionFollowsACriticalFindingAndSparesTheOthers) {
  const auto condition = [](std::string_view type, std::string_view field = "status") {
    return kubectl(
        {"get", "node", "worker", "-o",
         fmt::format(R"(jsonpath={{.status.conditions[?(@.type=="{}")].{}}})", type, field)});
  };
  const auto turns = [&](std::string_view status) {
    return eventually([&] { return condition("CpuwardenCritical") == status; }, kMaxWait);
  };
  const std::string ready_since = condition("Ready", "lastTransitionTime");
  const Release release("{cluster: {enabled: false}, agent: {mode: files, nodeCondition: true}}");
  const CpuSet pinned = start("dpdk", 2);
  EXPECT_TRUE(turns("False"));
  EXPECT_TRUE(mentions(release.get("/api/v1/doctor").body, "granted on nodes/status"));

  const std::string cpuset = cgroup_file("dpdk", "app", "cpuset.cpus");
  guest("echo 0-7 >" + cpuset);
  EXPECT_TRUE(turns("True"));
  EXPECT_TRUE(mentions(condition("CpuwardenCritical", "message"), "cpuset_drift"));
  guest(fmt::format("echo {} >{}", pinned.str(), cpuset));
  EXPECT_TRUE(turns("False"));
  EXPECT_EQ(condition("Ready"), "True");
  EXPECT_EQ(condition("Ready", "lastTransitionTime"), ready_since);
}

}  // namespace
}  // namespace cpuwarden::test
