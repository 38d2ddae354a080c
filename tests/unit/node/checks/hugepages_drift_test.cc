#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

const std::string kPages = "hugepages-2Mi";

Scene granted() {
  return Scene().manage_memory().pin("dpdk", "2").grant("dpdk", "0", 16 * kMi, kPages);
}

TEST(HugepagesDrift, ALimitBelowTheGrant) {
  Scene scene = granted();
  scene.details("dpdk").hugetlb[kPages] = {16 * kMi, "/dpdk/app"};
  EXPECT_TRUE(scene.check("hugepages_drift").empty());
  scene.pod_details("dpdk").hugetlb[kPages] = {8 * kMi, "/kubepods"};
  const Finding finding = scene.one("hugepages_drift");
  EXPECT_EQ(finding.object, "/kubepods");
  EXPECT_EQ(finding.expected, "16Mi");
  EXPECT_EQ(finding.actual, "8Mi");
}

TEST(HugepagesDrift, FreePagesThatTheKernelLacks) {
  Scene scene = granted();
  scene.numa_memory[0].hugepages[kPages].free = 46 * kMi;
  const Finding finding = scene.one("hugepages_drift");
  EXPECT_EQ(finding.numa_node, "0");
  EXPECT_EQ(finding.expected, "48Mi");
}

TEST(HugepagesDrift, NotForPagesUntouchedOrPlacedElsewhereInTheirGroup) {
  EXPECT_TRUE(granted().check("hugepages_drift").empty());
  Scene scene = Scene().manage_memory().start("big", "0-7").grant("big", "0-1", 64 * kMi, kPages);
  scene.numa_memory[1].hugepages[kPages].free = 0;
  EXPECT_TRUE(scene.check("hugepages_drift").empty());
}

}  // namespace
}  // namespace cpuwarden::test
