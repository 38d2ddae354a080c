#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(DeviceConflict, OnlyBetweenTwoLivePods) {
  Scene scene = Scene().start("first", "0-7");
  scene.sources[Source::kKubeletDevice] = SourceStatus::ok();
  scene.device_ledger = {{{"x.io/gpu", "d0"}, {uid_of("first"), uid_of("second")}},
                         {{"x.io/nic", "d0"}, {uid_of("first")}}};
  EXPECT_TRUE(scene.check("device_conflict").empty());
  const Finding finding = scene.start("second", "0-7").one("device_conflict");
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_EQ(finding.resource, "x.io/gpu");
  EXPECT_TRUE(mentions(finding.message, "default/second"));
}

TEST(DeviceConflict, APciFunctionIsOneDeviceUnderAnyResourceName) {
  for (const auto& [id, findings] : {std::pair{"0000:3b:02.1", 1U}, {"0", 0U}}) {
    Scene scene;
    scene.start("du", "0-7").start("cu", "0-7").sources[Source::kKubeletDevice] =
        SourceStatus::ok();
    scene.device_ledger = {{{"intel.com/left", id}, {uid_of("du")}},
                           {{"intel.com/right", id}, {uid_of("cu")}}};
    EXPECT_EQ(scene.check("device_conflict").size(), findings) << id;
  }
}

}  // namespace
}  // namespace cpuwarden::test
