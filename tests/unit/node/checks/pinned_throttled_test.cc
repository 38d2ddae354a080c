#include "agent/node/derive/counter_trends.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene& read_counts(Scene& scene, std::uint64_t container, std::uint64_t pod) {
  scene.details("dpdk").throttled_periods = container;
  scene.pod_details("dpdk").throttled_periods = pod;
  record_counters(scene.pass(15s));
  return scene;
}

TEST(PinnedThrottled, WhileItsOwnOrItsPodsCountRises) {
  Scene scene = Scene().pin("dpdk", "2");
  read_counts(scene, 0, 0);
  EXPECT_TRUE(mentions(read_counts(scene, 0, 3).one("pinned_throttled").message, "its pod's"));
  EXPECT_EQ(read_counts(scene, 1, 3).one("pinned_throttled").cpus, CpuSet{2});
  read_counts(scene, 1, 3);
  EXPECT_TRUE(read_counts(scene, 1, 3).check("pinned_throttled").empty());
}

TEST(PinnedThrottled, NotForOldCountsOrASharedContainer) {
  Scene old = Scene().pin("dpdk", "2");
  EXPECT_TRUE(read_counts(read_counts(old, 900, 900), 900, 900).check("pinned_throttled").empty());
  Scene shared = Scene().start("dpdk", "0-7");
  EXPECT_TRUE(read_counts(read_counts(shared, 0, 0), 9, 9).check("pinned_throttled").empty());
}

}  // namespace
}  // namespace cpuwarden::test
