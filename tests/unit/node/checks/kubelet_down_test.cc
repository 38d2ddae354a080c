#include "tests/support/expect.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene with_kubelet(bool is_running) {
  Scene scene = Scene().assign("gone", "2");
  scene.sources[Source::kKubeletProcess] = SourceStatus::ok();
  scene.kubelet_process.is_running = is_running;
  return scene;
}

TEST(KubeletDown, IsAWarningAndFindingsThatFollowFromItSaySo) {
  Scene scene = with_kubelet(false);
  EXPECT_EQ(scene.one("kubelet_down").severity, Severity::kWarning);
  EXPECT_TRUE(mentions(scene.one("core_leaked").message, "the kubelet is down"));
  EXPECT_TRUE(mentions(scene.one("core_leaked").remedy.text(), "Start the kubelet"));
}

TEST(KubeletDown, NotWhileItRunsOrCannotBeSeen) {
  EXPECT_TRUE(with_kubelet(true).check("kubelet_down").empty());
  Scene unseen = with_kubelet(false);
  unseen.sources[Source::kKubeletProcess] = SourceStatus::absent("");
  EXPECT_TRUE(unseen.skips("kubelet_down"));
  EXPECT_FALSE(unseen.one("core_leaked").message.contains("down"));
}

}  // namespace
}  // namespace cpuwarden::test
