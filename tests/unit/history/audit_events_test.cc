#include "agent/history/audit_events.h"

#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(PlacementEvents, NameNewOwnersAndRewrittenCpusets) {
  Scene scene;
  scene.pin("old", "4").start("web", "0-3,5-7").start("db", "0-3,5-7").pin("dpdk", "6").pass(1s);
  const Audit before = summarize(scene, {}, {});
  scene.cpu_ledger.pods.erase(uid_of("old"));
  scene.pin("new", "2").start("web", "0-1").start("db", "0-1").start("dpdk", "0-7").pass(1s);
  scene.writes.cgroups[{id_of("dpdk"), Setting::kCpus}] = {"systemd (pid 1)", scene.now.monotonic};
  Arguments messages;
  std::ranges::transform(placement_events(before, summarize(scene, {}, {}), scene.writes),
                         std::back_inserter(messages), &HistoryEvent::message);
  EXPECT_EQ(messages,
            (Arguments{"Pod default/old no longer holds CPU 4", "Pod default/new holds CPU 2",
                       "The cpuset of 2 containers was changed from 0-3,5-7 to 0-1",
                       "The cpuset of container app of pod default/dpdk was changed from 6 to 0-7 "
                       "by systemd (pid 1)"}));
}

}  // namespace
}  // namespace cpuwarden::test
