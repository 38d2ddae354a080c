#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene using_memory(Bytes on_node_0, Bytes on_node_1) {
  Scene scene = Scene().manage_memory().pin("dpdk", "2");
  scene.details("dpdk").anonymous = {{0, on_node_0 * kMi}, {1, on_node_1 * kMi}};
  return scene;
}

TEST(MemoryMisplaced, OverATenthAnd64MiOffItsCpusNode) {
  const Finding finding = using_memory(500, 65).one("memory_misplaced");
  EXPECT_EQ(finding.numa_node, "0");
  EXPECT_EQ(finding.actual, "65Mi");
}

TEST(MemoryMisplaced, NotBelowEitherThreshold) {
  EXPECT_TRUE(using_memory(0, 64).check("memory_misplaced").empty());
  EXPECT_TRUE(using_memory(900, 100).check("memory_misplaced").empty());
}

TEST(MemoryMisplaced, NotWithinTheNodesThatTheMemoryManagerChose) {
  EXPECT_TRUE(using_memory(500, 500).grant("dpdk", "0-1", kMi).check("memory_misplaced").empty());
}

TEST(MemoryMisplaced, NotForCpusOnANodeWithoutMemory) {
  Scene scene;
  scene.pin("db", "2-3").details("db").anonymous = {{1, 800 * kMi}};
  scene.sources[Source::kNumaMemory] = SourceStatus::ok();
  scene.numa_memory = {{0, {.total = 4096 * kMi}}, {1, {.total = 4096 * kMi}}};
  EXPECT_EQ(scene.one("memory_misplaced").numa_node, "0");
  scene.numa_memory[0].total = 0;
  EXPECT_TRUE(scene.check("memory_misplaced").empty());
}

}  // namespace
}  // namespace cpuwarden::test
