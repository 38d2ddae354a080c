#include "exporters/kube_events.h"

#include "agent/io/json.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

const Now kNow{Instant(1h), WallTime(1h)};

Now later(Duration time) { return {kNow.monotonic + time, kNow.wall + time}; }

TEST(KubeEvents, AreAboutThePodWhileItExistsAndElseTheNode) {
  KubeEvents events("worker");
  const Finding finding{
      .kind = Kind::kCoreLeaked, .pod_uid = "u", .message = std::string(5000, 'x')};
  const Objects objects{.pods = {{"u", {.api_uid = "api", .name = {"ran", "dpdk"}}}}};
  const Request opened = events.opened(finding, objects, kNow).value();
  const Document event = must(Document::parse(opened.body));
  EXPECT_TRUE(mentions(opened.path, "/namespaces/ran/"));
  EXPECT_EQ(event["reason"].text(), "CoreLeaked");
  EXPECT_EQ(event["regarding"]["uid"].text(), "api");
  EXPECT_LE(event["note"].text().size(), 1024U);
  EXPECT_TRUE(mentions(events.closed(finding, {}, kNow).value().body, R"("kind":"Node")"));
}

TEST(KubeEvents, AFlappingFindingIsToldOnceInTenMinutes) {
  KubeEvents events("worker");
  const Finding finding{.kind = Kind::kCoreLeaked};
  EXPECT_TRUE(events.opened(finding, {}, kNow));
  EXPECT_FALSE(events.opened(finding, {}, later(9min)));
  EXPECT_TRUE(events.opened(finding, {}, later(10min)));
}

TEST(KubeEvents, ABurstIsCappedAndInfoCannotUseUpAWarningsShare) {
  KubeEvents events("worker");
  const auto sent = [&](Severity severity, Now now) {
    int count = 0;
    for (int i = 0; i < 100; ++i) {
      count += events.opened(
                   {.kind = Kind::kCoreLeaked, .subject = std::to_string(i), .severity = severity},
                   {}, now)
                   ? 1
                   : 0;
    }
    return count;
  };
  EXPECT_EQ(sent(Severity::kInfo, kNow), 25);
  EXPECT_EQ(sent(Severity::kWarning, kNow), 25);
  EXPECT_EQ(sent(Severity::kWarning, later(2min)), 2);
}

TEST(KubeEvents, NoneIsPostedForMemoryThatTheKubeletFreesLazily) {
  KubeEvents events("worker");
  Finding finding{.kind = Kind::kMemoryLeaked, .severity = Severity::kInfo};
  EXPECT_FALSE(events.opened(finding, {}, kNow));
  EXPECT_FALSE(events.closed(finding, {}, kNow));
  finding.severity = Severity::kWarning;
  EXPECT_TRUE(events.opened(finding, {}, kNow));
}

TEST(KubeEvents, ANewCulpritIsToldOnceAndAPodAtMostEveryFiveMinutes) {
  KubeEvents events("worker");
  const Objects objects{.pods = {{"u", {.api_uid = "api", .name = {"ran", "dpdk"}}}}};
  const auto tell = [&](const std::string& culprit, Duration after) {
    return events.stalled({.length = 5ms, .cpu = 2, .culprit = {.name = culprit}}, "u",
                          {.budgets = {{2, 1ms}}}, objects, later(after));
  };
  EXPECT_TRUE(mentions(tell("backup", 0s).value().body, "CPU 2 was taken for 5ms"));
  EXPECT_FALSE(tell("cron", 4min));
  EXPECT_FALSE(tell("backup", 6min));
  EXPECT_TRUE(tell("cron", 6min));
  EXPECT_TRUE(tell("backup", 25h));
}

}  // namespace
}  // namespace cpuwarden::test
