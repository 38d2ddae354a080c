#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

CpuTuning tuned(const std::string& governor, long min_khz) {
  return {.governor = governor,
          .min_khz = min_khz,
          .hardware_min_khz = 800'000,
          .hardware_max_khz = 3'500'000};
}

TEST(TuningDrift, AProfilesFrequencyOrGovernorOnAnOwnerlessCpu) {
  Scene scene = Scene().manage("2");
  scene.tuning[2] = tuned("powersave", 3'000'000);
  const Finding finding = scene.one("tuning_drift");
  EXPECT_EQ(finding.resource, "min_freq");
  EXPECT_EQ(finding.expected, "800M");
  EXPECT_EQ(finding.actual, "3G");
  scene.tuning = {{5, tuned("performance", 800'000)}};
  EXPECT_EQ(scene.one("tuning_drift").resource, "governor");
}

TEST(TuningDrift, NotWhileTheOwnerLivesNorForRoundingOrOthersValues) {
  Scene scene = Scene().manage("2-3").pin("dpdk", "2");
  scene.bind("dpdk", 1, "fast");
  scene.tuning = {{0, tuned("performance", 3'000'000)},
                  {2, tuned("performance", 3'000'000)},
                  {3, tuned("powersave", 850'000)},
                  {5, tuned("schedutil", 1'200'000)}};
  EXPECT_TRUE(scene.check("tuning_drift").empty());
}

Scene saved_by_crio() {
  Scene scene;
  scene.sources[Source::kCrio] = SourceStatus::ok();
  scene.crio_saved = {{.cpu = 2, .resource = "resume_latency", .value = "0"}};
  scene.tuning[2].resume_latency = "n/a";
  return scene;
}

TEST(TuningDrift, CriosSaveFileHoldsTheRightValue) {
  const Finding finding = saved_by_crio().one("tuning_drift");
  EXPECT_EQ(finding.ledger, "crio");
  EXPECT_EQ(finding.expected, "0");
  EXPECT_EQ(finding.actual, "n/a");
}

TEST(TuningDrift, OnlyAnOwnerThatMayHaveAskedExplainsASaveFile) {
  Scene scene = saved_by_crio().pin("dpdk", "2");
  EXPECT_TRUE(scene.check("tuning_drift").empty());
  Pod& pod = scene.bind("dpdk");
  EXPECT_EQ(scene.check("tuning_drift").size(), 1U);
  pod.annotations["cpu-c-states.crio.io"] = "disable";
  EXPECT_TRUE(scene.check("tuning_drift").empty());
}

}  // namespace
}  // namespace cpuwarden::test
