#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene& give_device(Scene& scene, std::string_view nodes, const std::string& resource = "x.io/nic") {
  scene.sources[Source::kKubeletDevice] = SourceStatus::ok();
  scene.device_grants.push_back({uid_of("du"), "app", {resource, "d0"}, cpus(nodes), true});
  return scene;
}

TEST(DeviceMisplaced, APinnedPodOnAnotherNodeIsAWarningOnlyWhereAPolicyPromisedBetter) {
  Scene scene;
  give_device(scene.pin("du", "2-3"), "1").configure("topologyManagerPolicy", "best-effort");
  EXPECT_EQ(scene.one("device_misplaced").severity, Severity::kInfo);
  const Finding finding =
      scene.configure("topologyManagerPolicy", "restricted").one("device_misplaced");
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_TRUE(mentions(finding.message, "on NUMA node 0, and its device d0 of x.io/nic"));
  // The kubelet can't align a device whose plugin names no node.
  scene.device_grants.front().is_aligned = false;
  EXPECT_EQ(scene.one("device_misplaced").severity, Severity::kInfo);
}

TEST(DeviceMisplaced, NotNearItOnNoNodeOnANodeWithoutCpusOrAfterThePodsEnd) {
  for (const char* nodes : {"0", "0-1", "", "2"}) {
    Scene scene;
    EXPECT_TRUE(give_device(scene.pin("du", "2-3"), nodes).check("device_misplaced").empty());
  }
  Scene wide;
  EXPECT_TRUE(give_device(wide.pin("du", "2-5"), "1").check("device_misplaced").empty());
  Scene ended;
  EXPECT_TRUE(give_device(ended.assign("du", "2-3"), "1").check("device_misplaced").empty());
}

TEST(DeviceMisplaced, AnUnpinnedPodIsJudgedByWhereItRan) {
  Scene scene;
  give_device(scene.start("du", "0-7"), "1").configure("topologyManagerPolicy", "restricted");
  auto& use = scene.numa_use[{{"default", "du"}, "app"}];
  use = {{0, 55s}, {1, 45s}};
  EXPECT_TRUE(scene.check("device_misplaced").empty());
  use = {{0, 1s}};
  EXPECT_TRUE(scene.check("device_misplaced").empty());
  use = {{0, 90s}, {1, 10s}};
  EXPECT_EQ(scene.one("device_misplaced").severity, Severity::kInfo);
  EXPECT_TRUE(mentions(scene.one("device_misplaced").message, "90"));
  EXPECT_TRUE(give_device(scene, "0", "x.io/gpu").check("device_misplaced").empty());
}

}  // namespace
}  // namespace cpuwarden::test
