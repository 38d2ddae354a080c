#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(CoreConflict, TwoPods) {
  const Finding finding = Scene().pin("first", "2-3").pin("second", "3-4").one("core_conflict");
  EXPECT_EQ(finding.cpus, CpuSet{3});
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_TRUE(mentions(finding.message, "default/first"));
  EXPECT_TRUE(mentions(finding.message, "default/second"));
}

TEST(CoreConflict, APodAndAPool) {
  Scene scene;
  scene.pin("dpdk", "2-3").cpu_ledger.default_set |= {2};
  EXPECT_TRUE(mentions(scene.one("core_conflict").full_message(), "CPU 2: "));
}

TEST(CoreConflict, NotWithinOnePod) {
  EXPECT_TRUE(Scene().assign("vnf", "2", "init").pin("vnf", "2-3").check("core_conflict").empty());
}

TEST(CoreConflict, NotWithAReservationThatTheCheckpointContradicts) {
  EXPECT_TRUE(Scene().pin("dpdk", "0-1").check("core_conflict").empty());
  Scene scene;
  scene.configure("reservedSystemCPUs", "").configure("kubeReserved", "cpu=2");
  EXPECT_TRUE(scene.pin("dpdk", "1").check("core_conflict").empty());
}

TEST(CoreConflict, AWorkloadThatListsAReservedCpuIsAWarning) {
  const Finding finding = Scene().manage("0-1").one("core_conflict");
  EXPECT_EQ(finding.cpus, CpuSet{0});
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_TRUE(Scene().manage("1").check("core_conflict").empty());
}

}  // namespace
}  // namespace cpuwarden::test
