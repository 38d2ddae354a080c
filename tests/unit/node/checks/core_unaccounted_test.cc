#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(CoreUnaccounted, FindsOnlineCpusInNoPool) {
  Scene scene;
  scene.pin("dpdk", "2").cpu_ledger.default_set -= cpus("6-7");
  EXPECT_EQ(scene.one("core_unaccounted").cpus, cpus("6-7"));
  scene.topology.online -= {7};
  EXPECT_EQ(scene.one("core_unaccounted").cpus, CpuSet{6});
}

TEST(CoreUnaccounted, NotForReservedCpusOrWhileTheyAreUnknown) {
  Scene scene;
  scene.cpu_ledger.default_set -= {0};
  EXPECT_TRUE(scene.check("core_unaccounted").empty());
  EXPECT_TRUE(scene.hide("reservedSystemCPUs").skips("core_unaccounted"));
}

TEST(CoreUnaccounted, NotForPodLevelEntriesOrPolicyNone) {
  Scene scene;
  scene.pin("dpdk", "2").cpu_ledger.pods[uid_of("dpdk")].pod_level = cpus("2-3");
  scene.cpu_ledger.default_set -= {3};
  EXPECT_TRUE(scene.check("core_unaccounted").empty());
  scene.cpu_ledger = {.policy = "none"};
  EXPECT_TRUE(scene.check("core_unaccounted").empty());
}

TEST(CoreUnaccounted, SkippedWithoutTheKubeletsConfig) {
  Scene scene;
  scene.sources[Source::kKubeletConfig] = SourceStatus::absent("");
  EXPECT_TRUE(scene.skips("core_unaccounted"));
}

}  // namespace
}  // namespace cpuwarden::test
