#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(MemoryLeaked, InfoUntilItOutlivesAnAdmission) {
  Scene scene = Scene().manage_memory().grant("done", "1", 64 * kMi);
  const Finding finding = scene.pass(1h).one("memory_leaked");
  EXPECT_EQ(finding.severity, Severity::kInfo);
  EXPECT_EQ(finding.numa_node, "1");
  EXPECT_EQ(finding.actual, "64Mi");
  EXPECT_EQ(scene.grant("next", "0", kMi).start("next", "0-7").one("memory_leaked").severity,
            Severity::kWarning);
}

TEST(MemoryLeaked, AnAdmissionAtAboutTheTimeOfDeathProvesNothing) {
  Scene scene = Scene().manage_memory().grant("done", "1", kMi).pass(5s);
  EXPECT_EQ(
      scene.grant("next", "0", kMi).start("next", "0-7").pass(1h).one("memory_leaked").severity,
      Severity::kInfo);
}

TEST(MemoryLeaked, NotForALiveOrNewlyAdmittedPod) {
  Scene scene = Scene().manage_memory().grant("live", "0", kMi).start("live", "0-7");
  scene.settings.grace = 30s;
  EXPECT_TRUE(scene.pass(1s).grant("new", "0", kMi).pass(1min).check("memory_leaked").empty());
}

}  // namespace
}  // namespace cpuwarden::test
