#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(SharedPoolLow, AnEmptyPoolUnderStrictReservation) {
  Scene scene;
  scene.configure("cpuManagerPolicyOptions", "strict-cpu-reservation=true");
  scene.pin("dpdk", "1-6").cpu_ledger.default_set = {7};
  EXPECT_TRUE(scene.check("shared_pool_low").empty());
  scene.topology.online -= {7};
  EXPECT_EQ(scene.one("shared_pool_low").severity, Severity::kWarning);
}

TEST(SharedPoolLow, NotWhileSharedContainersMayUseReservedCpus) {
  EXPECT_TRUE(Scene().pin("dpdk", "1-7").check("shared_pool_low").empty());
}

TEST(SharedPoolLow, NotUnderPolicyNone) {
  Scene scene;
  scene.cpu_ledger = {.policy = "none"};
  EXPECT_TRUE(scene.check("shared_pool_low").empty());
}

}  // namespace
}  // namespace cpuwarden::test
