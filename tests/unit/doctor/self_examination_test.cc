// The routes /api/v1/preflight and /api/v1/doctor of the real binary, and the plugin on top of
// them.
#include <csignal>
#include <future>

#include "agent/base/text.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

class OwnExamination : public testing::Test {
 protected:
  static std::string state_of(const Agent& agent, std::string_view name) {
    const Document report = must(Document::parse(agent.get("/api/v1/doctor").body));
    for (const Json need : report["needs"].items()) {
      if (need["name"].text() == name) {
        return need["state"].text() + ": " + need["detail"].text();
      }
    }
    return "";
  }

  NodeFiles node;
  FleetApi api;
};

TEST_F(OwnExamination, PreflightIsFreshAndAgreesWithTheCommandAndTheMetric) {
  node.pin("dpdk", {2});
  const Agent agent(node.flags());
  api.add_agent("worker", forwarding_to(agent));
  const auto expect_verdict = [&](const std::string& verdict, int status) {
    const std::string answer = agent.get("/api/v1/preflight").body;
    EXPECT_TRUE(mentions(answer, fmt::format(R"("verdict":"{}")", verdict)));
    EXPECT_EQ(answer,
              run(Arguments{cpuwarden_binary(), "preflight", "--output=json"} + node.flags()).out);
    EXPECT_EQ(api.plugin({"preflight"}).status, status);
    EXPECT_EQ(agent.metric("preflight_verdict", {'"' + verdict + '"'}), 1);
    EXPECT_EQ(agent.metric("preflight_verdict"), 1);
  };
  expect_verdict("safe", 0);
  // No event tells the agent of these changes.
  node.write("sys/devices/system/cpu/online", "0-6\n");
  expect_verdict("unsafe", 1);
  node.write("sys/devices/system/cpu/online", "0-7\n");
  node.remove("var/lib/kubelet/config.yaml");
  expect_verdict("unknown", 2);
}

TEST_F(OwnExamination, DoctorGoesByTheAgentsOwnFlags) {
  const Agent plain(node.flags() + Arguments{"--bpf=off"});
  EXPECT_EQ(state_of(plain, "bpf"), "unused: turned off by --bpf off");
  EXPECT_TRUE(mentions(state_of(plain, "epp_write"), "unused"));
  EXPECT_EQ(state_of(plain, "api_condition"), "");
  api.add_agent("plain", forwarding_to(plain));
  EXPECT_EQ(api.plugin({"doctor"}).status, 0);

  const Agent eager(node.flags() + kCorrecting + Arguments{"--node-condition=on"});
  EXPECT_EQ(state_of(eager, "epp_write"), "ok: sysfs is writable");
  api.add_agent("eager", forwarding_to(eager));
  const Finished doctor = api.plugin({"doctor"});
  EXPECT_EQ(doctor.status, 1);
  EXPECT_TRUE(mentions(join(words(doctor.out), " "), "--node-condition needs the live API"));
}

TEST_F(OwnExamination, DoctorFailsAnAgentThatAnotherKeepsFromCorrecting) {
  const Agent first(node.flags() + kCorrecting);
  const Agent second(node.flags() + kCorrecting);
  EXPECT_EQ(state_of(first, "correcting"), "");
  EXPECT_TRUE(mentions(state_of(second, "correcting"), "failed"));
}

TEST_F(OwnExamination, ASilentApiServerIsNamedAndHoldsUpNoScrape) {
  const UniqueFd silent = listen_on_loopback();
  Agent agent(node.flags() +
              Arguments{"--kubeconfig", node.write("kubeconfig", kubeconfig_for(silent))});
  auto doctor = std::async(std::launch::async, [&] { return state_of(agent, "api"); });
  int scrapes = 0;
  for (; doctor.wait_for(0s) != std::future_status::ready; ++scrapes) {
    ASSERT_EQ(agent.get("/metrics").status, 200);
  }
  EXPECT_GT(scrapes, 0);
  EXPECT_TRUE(mentions(doctor.get(), "failed: "));
  agent.signal(SIGTERM);
  EXPECT_EQ(agent.wait(), 0);
}

TEST_F(OwnExamination, TheClustersAuditorHasNeitherRoute) {
  const Agent auditor(
      {"--objects", node.write("o.yaml", "{apiVersion: v1, kind: Node, metadata: {name: a}}")}, {},
      "cluster");
  EXPECT_EQ(auditor.get("/api/v1/preflight").status, 404);
  EXPECT_EQ(auditor.get("/api/v1/doctor").status, 404);
  EXPECT_FALSE(auditor.metric("preflight_verdict"));
}

}  // namespace
}  // namespace cpuwarden::test
