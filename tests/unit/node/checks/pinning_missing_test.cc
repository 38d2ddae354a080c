#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

bool is_reported_after(const std::function<void(Scene&, Pod&)>& change) {
  Scene scene;
  change(scene, scene.start("dpdk", "0-7").bind("dpdk", 2));
  return !scene.check("pinning_missing").empty();
}

TEST(PinningMissing, AnEntitledRunningContainerWithNoEntry) {
  Scene scene;
  scene.start("dpdk", "0-7").bind("dpdk", 2);
  EXPECT_EQ(scene.one("pinning_missing").severity, Severity::kCritical);
  EXPECT_EQ(scene.one("pinning_missing").expected, "2");
  EXPECT_TRUE(scene.assign("dpdk", "2-3").check("pinning_missing").empty());
}

TEST(PinningMissing, NotWithoutEntitlement) {
  EXPECT_FALSE(is_reported_after([](Scene&, Pod& pod) { pod.guaranteed = false; }));
  EXPECT_FALSE(is_reported_after(
      [](Scene&, Pod& pod) { pod.containers[0].requests["cpu"] = Quantity::from_millis(1500); }));
  EXPECT_FALSE(
      is_reported_after([](Scene&, Pod& pod) { pod.pod_limits["cpu"] = Quantity::from_units(2); }));
  EXPECT_FALSE(is_reported_after([](Scene&, Pod& pod) { pod.kata = true; }));
  EXPECT_FALSE(
      is_reported_after([](Scene& scene, Pod&) { scene.cpu_ledger = {.policy = "none"}; }));
}

TEST(PinningMissing, NotIfOnlyAStaleStatusSaysThatItRuns) {
  EXPECT_FALSE(is_reported_after([](Scene& scene, Pod& pod) { scene.cgroups[pod.uid] = {}; }));
}

}  // namespace
}  // namespace cpuwarden::test
