#include "tests/support/chart.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

TEST(ReaderRole, IsOptInAndGrantsTheProxyOnlyInTheAgentsNamespace) {
  NEEDS(is_installed("helm"), "helm");
  constexpr std::string_view kName = "cpuwarden-reader";
  EXPECT_FALSE(Rendered().object("ClusterRole", kName));
  EXPECT_FALSE(Rendered("reader: {enabled: true}").object("RoleBinding", kName));

  const Rendered chart("reader: {enabled: true, subjects: [{kind: Group, name: 'sre: {all}'}]}");
  EXPECT_EQ(chart.object("ClusterRole", kName)["rules"].dump(),
            R"([{"apiGroups":[""],"resources":["nodes","pods"],"verbs":["list"]}])");
  EXPECT_EQ(chart.object("Role", kName)["metadata"]["namespace"].text(), "cpuwarden");
  EXPECT_TRUE(mentions(chart.object("Role", kName)["rules"].dump(),
                       R"("resources":["pods/proxy"],"verbs":["get"])"));
  for (const std::string kind : {"Role", "ClusterRole"}) {
    const Json binding = chart.object(kind + "Binding", kName);
    EXPECT_EQ(binding["roleRef"]["kind"].text(), kind);
    EXPECT_EQ(binding["subjects"].items().at(0)["name"].text(), "sre: {all}");
  }
}

TEST(NodeConditionRight, ComesOnlyWithItsFlag) {
  NEEDS(is_installed("helm"), "helm");
  EXPECT_FALSE(Rendered().object("ClusterRole").dump().contains("nodes/status"));
  const Rendered chart("agent: {nodeCondition: true}");
  EXPECT_TRUE(mentions(chart.object("ClusterRole").dump(),
                       R"("resources":["nodes/status"],"verbs":["patch"])"));
  EXPECT_TRUE(mentions(chart.agent()["args"].dump(), "--node-condition=on"));
}

}  // namespace
}  // namespace cpuwarden::test
