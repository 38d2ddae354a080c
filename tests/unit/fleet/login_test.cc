// Kubeconfigs and credentials, through the plugin's binary.
#include <filesystem>

#include "agent/base/text.h"
#include "agent/kube/tls.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {
namespace {

class LoggingIn : public testing::Test {
 protected:
  LoggingIn() {
    for (const char* node : {"a", "b", "c"}) {
      api.add_agent(node, serving(R"({"schema": 1, "findings": []})"));
    }
  }

  void accept_only(const std::string& header) {
    api.gate = [header](const std::string& request) {
      return request.contains(header + "\r\n") ? Reply{} : api_failure(401, "Unauthorized");
    };
  }

  [[nodiscard]] std::string plain_server() const {
    return fmt::format("server: 'http://127.0.0.1:{}'", api.port());
  }

  [[nodiscard]] Finished findings(const std::string& list, const Arguments& flags = {}) const {
    return run(Arguments{"env", "-u", "KUBERNETES_SERVICE_HOST", "HOME=" + home.root(),
                         "KUBECONFIG=" + list, CPUWARDEN_PLUGIN, "findings"} +
               flags);
  }

  [[nodiscard]] Finished findings_as(const std::string& user,
                                     const std::string& cluster = "") const {
    home.write(".kube/config",
               fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: "
                           "u}}}}]\nclusters: [{{name: k, cluster: {{{}}}}}]\nusers: [{{name: u, "
                           "user: {{{}}}}}]\n",
                           cluster.empty() ? plain_server() : cluster, user));
    return findings("");
  }

  // The script can `say STATUS_JSON`, and $run is the number of its run.
  [[nodiscard]] std::string exec_plugin(const std::string& script,
                                        const std::string& more = "") const {
    const std::string path = home.write(".kube/bin/login", R"sh(#!/bin/sh
echo >>"$HOME/runs"; run=$(wc -l <"$HOME/runs")
say() { printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": %s}' "$1"; }
)sh" + script);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    home.write("runs", "");
    return fmt::format(
        "exec: {{apiVersion: client.authentication.k8s.io/v1, command: ./bin/login, {}}}", more);
  }

  [[nodiscard]] std::size_t runs() const { return read_text(home.path("runs")).size(); }

  FleetApi api;
  Scratch home;
};

TEST_F(LoggingIn, AListIsMergedWithTheFirstFileWinningAndPathsByTheirOwnFile) {
  const std::string contexts = home.write("contexts", R"(current-context: dev
contexts: [{name: dev, context: {cluster: k, user: dev}}, {name: prod, context: {cluster: k, user: prod}}]
users: [{name: dev, user: {token: first}}])");
  const std::string others = home.write("other/config", fmt::format(R"(current-context: prod
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: dev, user: {{token: second}}}}, {{name: prod, user: {{tokenFile: token}}}}])",
                                                                    plain_server()));
  home.write("other/token", "from-file\n");
  const std::string list =
      join(Arguments{"", home.path("none"), home.write("empty", ""), contexts, others}, ":");
  accept_only("Bearer first");
  EXPECT_EQ(findings(list).status, 0);
  EXPECT_TRUE(mentions(findings(list, {"--context=prod"}).err, "401"));
  accept_only("Bearer from-file");
  EXPECT_EQ(findings(list, {"--context=prod"}).status, 0);
  EXPECT_TRUE(mentions(findings(list, {"--context=test"}).err, "no context named 'test'"));
  EXPECT_TRUE(mentions(findings(list, {"--kubeconfig", contexts}).err, "has no clusters"));
  EXPECT_TRUE(mentions(findings(home.path("none")).err, "there is no kubeconfig"));
}

TEST_F(LoggingIn, ImpersonationAndAStoredOidcTokenAreSent) {
  accept_only("Bearer t\r\nImpersonate-User: ann\r\nImpersonate-Group: sre");
  EXPECT_EQ(findings_as("as: ann, as-groups: [sre], auth-provider: {config: {id-token: t}}").status,
            0);
  EXPECT_TRUE(mentions(findings_as(R"(as: "ann\r\nX: y")").err, "control character"));
}

TEST_F(LoggingIn, APluginRunsOnceWithItsArgumentsAsTyped) {
  accept_only("Bearer t");
  const Finished done = findings_as(exec_plugin(
      R"(printf '%s|' "$1" "$PROFILE" "$KUBERNETES_EXEC_INFO" >&2; say '{"token": "t"}')",
      "args: ['a b; $HOME'], env: [{name: PROFILE, value: prod}], provideClusterInfo: true"));
  EXPECT_EQ(done.status, 0);
  EXPECT_EQ(runs(), 1U);
  const auto said = split(done.err, '|');
  ASSERT_EQ(said.size(), 4U) << done.err;
  EXPECT_EQ(said[0], "a b; $HOME");
  EXPECT_EQ(said[1], "prod");
  const Document info = must(Document::parse(said[2]));
  EXPECT_EQ(info["spec"]["interactive"].boolean(), false);
  EXPECT_TRUE(mentions(plain_server(), info["spec"]["cluster"]["server"].text() + "'"));
  EXPECT_NE(info["spec"]["cluster"]["server"].text(), "");
}

TEST_F(LoggingIn, ARefusedTokenIsRenewedOnceForAllNodes) {
  const std::string script = R"(say "{\"token\": \"t$run\"}")";
  api.gate = [](const std::string& request) {
    return request.contains("/proxy/") && request.contains("Bearer t1")
               ? api_failure(401, "expired")
               : Reply{};
  };
  EXPECT_EQ(findings_as(exec_plugin(script)).status, 0);
  EXPECT_EQ(runs(), 2U);
  accept_only("Bearer never");
  EXPECT_TRUE(mentions(findings_as(exec_plugin(script)).err, "Log in again"));
  EXPECT_EQ(runs(), 2U);
}

TEST_F(LoggingIn, AFailingPluginIsNamedWithoutItsOutput) {
  const auto error = [&](const std::string& user) {
    const Finished done = findings_as(user);
    EXPECT_EQ(done.status, 2);
    EXPECT_FALSE(done.err.contains("secret"));
    return done.err;
  };
  EXPECT_TRUE(mentions(error(exec_plugin("echo secret; exit 3")), "ended with status 3"));
  EXPECT_TRUE(mentions(error(exec_plugin("echo secret")), "printed no ExecCredential"));
  EXPECT_TRUE(
      mentions(error(exec_plugin(R"(say '{"clientKeyData": "secret"}')")), "neither a token"));
  EXPECT_TRUE(mentions(error(exec_plugin("", "interactiveMode: Always")), "needs a terminal"));
  EXPECT_TRUE(mentions(error("exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: "
                             "no-such-login, installHint: Get it from your cloud}"),
                       "Get it from your cloud"));
  EXPECT_TRUE(mentions(error("exec: {apiVersion: client.authentication.k8s.io/v1alpha1}"),
                       "exec.apiVersion"));
}

TEST_F(LoggingIn, AClientCertificateMayComeFromTheFileOrFromAPlugin) {
  NEEDS(is_installed("socat") && is_installed("openssl"), "socat and openssl");
  const TlsFront front(api.port(), /*wants_certificate=*/true);
  const std::string cluster =
      fmt::format("server: '{}', certificate-authority: {}", front.url(), front.certificate());
  EXPECT_EQ(findings_as("token: t", cluster).status, 2);
  EXPECT_EQ(findings_as(fmt::format("client-certificate: {}, client-key-data: '{}'",
                                    front.certificate(), encode_base64(read_text(front.key()))),
                        cluster)
                .status,
            0);
  const auto escaped = [](const std::string& path) {
    return join(split(read_text(path), '\n'), "\\n");
  };
  const std::string user =
      exec_plugin(fmt::format(R"(say '{{"clientCertificateData": "{}", "clientKeyData": "{}"}}')",
                              escaped(front.certificate()), escaped(front.key())));
  EXPECT_EQ(findings_as(user, cluster).status, 0);
}

TEST_F(LoggingIn, TheClustersProxyIsUsed) {
  NEEDS(is_installed("microsocks"), "microsocks");
  const std::string port = std::to_string(free_port());
  const std::string cluster = plain_server() + ", proxy-url: 'socks5://127.0.0.1:" + port + "'";
  EXPECT_TRUE(mentions(findings_as("token: t", cluster).err, "connect to 127.0.0.1 port " + port));
  const Process proxy({"microsocks", "-i", "127.0.0.1", "-p", port});
  await_listener(std::stoi(port));
  EXPECT_EQ(findings_as("token: t", cluster).status, 0);
}

}  // namespace
}  // namespace cpuwarden::test
