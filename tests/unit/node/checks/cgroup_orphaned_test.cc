#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(CgroupOrphaned, WithTasksOrEmpty) {
  Scene scene;
  scene.start("web", "0-7").start("forced", "0-7").bind("web");
  EXPECT_TRUE(mentions(scene.one("cgroup_orphaned").message, "running tasks"));
  scene.cgroups[uid_of("forced")] = {};
  EXPECT_EQ(scene.one("cgroup_orphaned").pod, "forced");
}

TEST(CgroupOrphaned, NotForStaticOrFinishedPods) {
  Scene scene;
  scene.start("job", "0-7").bind("job").phase = PodPhase::kFinished;
  scene.cgroups[std::string(32, 'a')] = {};
  EXPECT_TRUE(scene.check("cgroup_orphaned").empty());
}

TEST(CgroupOrphaned, SkippedWithoutAnApiView) {
  EXPECT_TRUE(Scene().start("web", "0-7").skips("cgroup_orphaned"));
}

}  // namespace
}  // namespace cpuwarden::test
