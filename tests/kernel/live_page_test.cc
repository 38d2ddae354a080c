// The page and the doctor's route of an agent whose programs really run.
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

TEST(LivePage, ChartsARealStallAndNamesItsCulprit) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  LiveNode node;
  node.assign("dpdk", {kPinnedCpu});
  const Worker poller(node.add_container("dpdk"), kPinnedCpu, "poller", spin);
  const Worker hog(node.add_container("web"), kPinnedCpu, "hog", spin);
  const Agent agent(node.flags() + Arguments{"--grace", "0"});
  std::string page;
  EXPECT_TRUE(eventually([&] {
    page = agent.get("/").body;
    return page.contains("to hog (pod default/web) on CPU 1") && page.contains(R"("load">100%)");
  })) << page;
  page = agent.get("/pod?namespace=default&pod=dpdk").body;
  EXPECT_TRUE(mentions(page, "<summary>hog (pod default/web)"));
  EXPECT_TRUE(mentions(page, "<rect "));
  EXPECT_TRUE(mentions(agent.get("/api/v1/doctor").body, "the programs run"));
}

}  // namespace
}  // namespace cpuwarden::test
