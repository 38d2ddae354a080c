#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {
namespace {

class ReaderToken : public testing::Test {
 protected:
  void add_agents(const AgentStandIn& agent) {
    for (const std::string node : {"a", "b", "c"}) {
      api.add_node(node);
      api.add_pod({.name = node, .node = node, .annotations = kGuarded}, agent);
    }
    api.gate = [this](const std::string& request) {
      requests.push_back(request);
      return request.starts_with(
                 "POST /api/v1/namespaces/warden/serviceaccounts/warden-plugin/token ")
                 ? token
                 : Reply{};
    };
  }
  [[nodiscard]] auto count(std::string_view part) const {
    return std::ranges::count_if(requests,
                                 [&](const std::string& one) { return one.contains(part); });
  }

  Reply token{201, R"({"status": {"token": "minted"}})"};
  Arguments requests;
  FleetApi api;
};

TEST_F(ReaderToken, OneForTheAgentsAudienceServesEveryAgent) {
  add_agents(serving(ServedScene().audit().get("/api/v1/status").root().dump()));
  EXPECT_TRUE(mentions(api.plugin({"status"}).out, "3 of 3 agents answered"));
  EXPECT_EQ(count(R"("audiences":["cpuwarden"])"), 1);
  EXPECT_EQ(count("Cpuwarden-Token: minted\r\n"), 3);
}

TEST_F(ReaderToken, AMissingRightIsNamedAndAskedForOnce) {
  add_agents(serving("{}"));
  token = api_failure(403, "forbidden");
  const Finished done = api.plugin({"findings", "-o", "json"});
  EXPECT_EQ(done.status, 2);
  EXPECT_TRUE(
      mentions(done.out, "create serviceaccounts/token for warden-plugin in namespace warden"));
  EXPECT_EQ(count("POST"), 1);
  EXPECT_EQ(count("/proxy/"), 0);
}

TEST_F(ReaderToken, AnAgentsRefusalNamesTheBinding) {
  add_agents(serving(R"({"error": "may not get /cpuwarden", "code": "forbidden"})", 403));
  EXPECT_TRUE(mentions(api.plugin({"history", "a"}).err, "ClusterRoleBinding warden-plugin"));
}

}  // namespace
}  // namespace cpuwarden::test
