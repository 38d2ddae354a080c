#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene undone(int times, Duration apart) {
  Scene scene;
  scene.settings.epp = {.exclusive = "performance", .shared = "balance_power"};
  scene.pin("dpdk", "2");
  for (int i = 0; i < times; ++i) {
    scene.set_epp("2", "performance").epp_history[2].written = "performance";
    scene.pass(apart).set_epp("2", "power").pass(0s);
  }
  return scene;
}

TEST(EppContested, ThreeReversalsInTenMinutesLastAnHour) {
  Scene scene = undone(3, 4min);
  EXPECT_EQ(scene.pass(59min).one("epp_contested").cpus, CpuSet{2});
  EXPECT_TRUE(scene.pass(1min).check("epp_contested").empty());
}

TEST(EppContested, NotForFewerOrSlowerReversals) {
  EXPECT_TRUE(undone(2, 1s).check("epp_contested").empty());
  EXPECT_TRUE(undone(5, 6min).check("epp_contested").empty());
}

TEST(EppContested, NotWhenTheOtherWriterAgreesWithANewOwner) {
  Scene scene = undone(2, 1s);
  scene.set_epp("2", "performance").epp_history[2].written = "performance";
  scene.cgroups.clear();
  EXPECT_TRUE(scene.set_epp("2", "balance_power").check("epp_contested").empty());
}

}  // namespace
}  // namespace cpuwarden::test
