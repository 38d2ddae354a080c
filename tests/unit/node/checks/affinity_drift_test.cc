#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

class AffinityDrift : public testing::Test, protected Scene {
 protected:
  AffinityDrift() {
    start("web", "0-7");
    threads_unseen_because = "";
  }

  std::size_t found_with(const ContainerThreads& own) {
    threads[id_of("web")] = own;
    return check("affinity_drift").size();
  }
};

TEST_F(AffinityDrift, AMaskCountsIfItIsInheritedAndLeavesOutMostOfTheCpuset) {
  EXPECT_EQ(found_with({.mask = {0}, .parents_mask = cpus("0-7")}), 0U) << "its own choice";
  EXPECT_EQ(found_with({.mask = {}, .parents_mask = {0}}), 0U) << "its threads differ";
  EXPECT_EQ(found_with({.mask = cpus("0-3"), .parents_mask = cpus("0-3")}), 0U);
  EXPECT_EQ(found_with({.mask = cpus("0-1"), .parents_mask = cpus("0-1")}), 1U);
  EXPECT_TRUE(mentions(one("affinity_drift").remedy.command, "taskset -apc 0-7 < /sys/fs/cgroup/"));
}

TEST_F(AffinityDrift, BusyThreadsOnOneCpuCountOnlyWhereNothingWillSpreadThem) {
  const ContainerThreads piled{.busy_cpus = {2}, .movable_busy = {{2, 3}}};
  EXPECT_EQ(found_with(piled), 0U);
  isolation.isolcpus = {cpus("2-7"), ""};
  EXPECT_EQ(found_with(piled), 1U);
  EXPECT_EQ(found_with({.busy_cpus = {2}, .movable_busy = {{2, 0}}}), 0U) << "pinned by hand";
  EXPECT_EQ(found_with({.busy_cpus = cpus("0-7"), .movable_busy = {{2, 3}}}), 0U);
}

TEST_F(AffinityDrift, IsSkippedWhileThreadsAreNotSeen) {
  threads_unseen_because = "no host PID namespace";
  EXPECT_TRUE(skips("affinity_drift"));
}

}  // namespace
}  // namespace cpuwarden::test
