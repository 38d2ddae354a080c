#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

// Quotas are in microseconds of a 100 ms period, and -1 is none.
Scene limited(std::int64_t millis, std::int64_t container_quota, std::int64_t pod_quota) {
  Scene scene;
  scene.start("web", "0-7").bind("web").containers[0].limits = {
      {"cpu", Quantity::from_millis(millis)}};
  scene.details("web").quota = CfsQuota{container_quota};
  scene.pod_details("web").quota = CfsQuota{pod_quota};
  return scene;
}

Pod& pod_of(Scene& scene) { return scene.objects.pods.at(uid_of("web")); }

TEST(CpuQuotaDrift, OnAContainerOrOnItsPod) {
  const Finding lost = limited(500, -1, 50'000).one("cpu_quota_drift");
  EXPECT_EQ(lost.container, "app");
  EXPECT_EQ(lost.expected, "500m");
  EXPECT_EQ(lost.actual, "max");
  const Finding imposed = limited(0, -1, 200'000).one("cpu_quota_drift");
  EXPECT_EQ(imposed.container, "");
  EXPECT_EQ(imposed.expected, "max");
  EXPECT_EQ(imposed.actual, "2");
}

TEST(CpuQuotaDrift, NotForRoundingOrAnotherPeriod) {
  EXPECT_TRUE(limited(125, 12'500, 13'000).check("cpu_quota_drift").empty());
  EXPECT_TRUE(limited(1, 1000, 1000).check("cpu_quota_drift").empty());
  Scene scene = limited(500, 0, 50'000);
  scene.details("web").quota = CfsQuota{5000, 10'000};
  EXPECT_TRUE(scene.check("cpu_quota_drift").empty());
}

TEST(CpuQuotaDrift, ExclusiveCpusMayHaveTheirLimitOrNoneButNothingElse) {
  EXPECT_TRUE(
      limited(2000, 200'000, 200'000).assign("web", "2-3").check("cpu_quota_drift").empty());
  EXPECT_TRUE(limited(2000, -1, -1).assign("web", "2-3").check("cpu_quota_drift").empty());
  EXPECT_EQ(limited(2000, 100'000, -1).assign("web", "2-3").one("cpu_quota_drift").actual, "1");
}

TEST(CpuQuotaDrift, APodsQuotaCoversItsInitPeakAndOverheadOrIsItsOwnLimit) {
  Scene scene = limited(500, 50'000, 225'000);
  pod_of(scene).containers.push_back(
      {.role = ContainerRole::kInit, .limits = {{"cpu", Quantity::from_units(2)}}});
  pod_of(scene).overhead["cpu"] = Quantity::from_millis(250);
  EXPECT_TRUE(scene.check("cpu_quota_drift").empty());
  Scene whole = limited(0, 300'000, 300'000);
  pod_of(whole).pod_limits["cpu"] = Quantity::from_units(3);
  EXPECT_TRUE(whole.check("cpu_quota_drift").empty());
}

TEST(CpuQuotaDrift, NotWhereTheKubeletDoesNotEnforceIt) {
  for (const auto excuse :
       std::vector<void (*)(Scene&)>{[](Scene& s) { s.configure("cpuCFSQuota", "false"); },
                                     [](Scene& s) { pod_of(s).resizing = true; },
                                     [](Scene& s) {
                                       pod_of(s).containers[0].requests["kubernetes.io/batch-cpu"] =
                                           Quantity::from_units(500);
                                     }}) {
    Scene scene = limited(500, -1, -1);
    excuse(scene);
    EXPECT_TRUE(scene.check("cpu_quota_drift").empty());
  }
}

TEST(CpuQuotaDrift, SkippedWhileTheSettingIsUnknown) {
  EXPECT_TRUE(limited(500, -1, -1).hide("cpuCFSQuota").skips("cpu_quota_drift"));
}

TEST(CpuQuotaDrift, TheNodesNormalizationRatioMayDivideIt) {
  Scene scene = limited(2000, 153'847, 153'847);
  EXPECT_EQ(scene.check("cpu_quota_drift").size(), 2U);
  scene.objects.node = {.cpu_normalization = 1.3};
  EXPECT_TRUE(scene.check("cpu_quota_drift").empty());
  scene.details("web").quota = CfsQuota{100'000};
  EXPECT_EQ(scene.one("cpu_quota_drift").expected, "2");
}

}  // namespace
}  // namespace cpuwarden::test
