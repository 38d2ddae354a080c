#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene with_init(std::string_view init, std::string_view app,
                ContainerRole role = ContainerRole::kInit,
                ContainerState state = ContainerState::kSucceeded) {
  Scene scene;
  auto& containers =
      scene.assign("vnf", init, "setup").pin("vnf", app).bind("vnf", cpus(app).size()).containers;
  containers.insert(containers.begin(),
                    {.name = "setup",
                     .role = role,
                     .requests = {{"cpu", Quantity::from_units(cpus(init).size())}},
                     .state = state});
  return scene;
}

TEST(CoreStranded, AWarningIfTheSchedulerThinksThemFree) {
  Scene scene = with_init("1", "2-3");
  const Finding finding = scene.one("core_stranded");
  EXPECT_EQ(finding.cpus, CpuSet{1});
  EXPECT_EQ(finding.container, "setup");
  EXPECT_TRUE(mentions(finding.message, "gives them to no other container"));
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_EQ(scene.ownership.in(Pool::kStranded), CpuSet{1});
}

TEST(CoreStranded, InfoIfItCountsThem) {
  EXPECT_EQ(with_init("4-5", "4").one("core_stranded").severity, Severity::kInfo);
}

TEST(CoreStranded, NotIfReusedOrASidecarsOrStillInUse) {
  EXPECT_TRUE(with_init("2", "2-3").check("core_stranded").empty());
  EXPECT_TRUE(with_init("1", "2-3", ContainerRole::kSidecar).check("core_stranded").empty());
  EXPECT_TRUE(with_init("1", "2-3", ContainerRole::kInit, ContainerState::kRunning)
                  .check("core_stranded")
                  .empty());
}

TEST(CoreStranded, SkippedWithoutPodSpecs) { EXPECT_TRUE(Scene().skips("core_stranded")); }

}  // namespace
}  // namespace cpuwarden::test
