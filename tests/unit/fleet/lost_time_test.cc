#include "agent/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

AgentStandIn with_victim(const std::string& pod, int seconds) {
  return serving(fmt::format(
      R"({{"schema": 1, "pods": [{{"namespace": "shop", "pod": "{0}", "ran_seconds": 10, "causes": {{"pod": {1}}},
           "culprits": [{{"cause": "pod", "seconds": {1}, "namespace": "batch", "pod": "etl-{1}", "workload": "etl"}}]}}]}})",
      pod, seconds));
}

TEST(FleetWaits, MergesVictimsAndAddsUpAWorkloadsReplicas) {
  FleetApi api;
  api.add_agent("a", with_victim("web-0", 10));
  api.add_agent("b", with_victim(R"(web\u001b[2J)", 30));
  const Finished done = api.plugin({"waits", "--since", "10m"});
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(done.out, R"(NODE  POD                RAN  WAITED  OF WANTED  MOSTLY FOR
b     shop/web\u001b[2J  10s  30s     75%        pod batch/etl-30
a     shop/web-0         10s  10s     50%        pod batch/etl-10

CULPRIT             CAUSED  VICTIMS
workload batch/etl  40s     2
)");
  EXPECT_EQ(must(Document::parse(api.plugin({"waits", "-o", "json"}).out))["pods"]
                .items()
                .at(0)["node"]
                .text(),
            "b");
}

TEST(FleetWaits, ANodeThatRecordsNothingIsNoAllClear) {
  FleetApi api;
  api.add_agent("a",
                serving(R"({"schema": 1, "pods": [], "unrecorded_because": "bpf is absent"})"));
  const Finished done = api.plugin({"waits"});
  EXPECT_EQ(done.status, 2);
  EXPECT_TRUE(mentions(done.out, "bpf is absent"));
  EXPECT_FALSE(done.out.contains("No pod waited"));
}

AgentStandIn with_stalls(const std::string& pod, const std::string& unit, double longest) {
  const std::string culprit =
      fmt::format(R"("cause": "task", "culprit": "tar", "by": "host", "origin": "{}")", unit);
  return serving(fmt::format(
      R"({{"schema": 1, "since": "2027-01-02T03:10:00Z", "until": "2027-01-02T03:15:00Z",
           "stalls": [{{"time": "2027-01-02T03:12:07.104Z", "seconds": {2}, "cpu": 2, "namespace": "ran", "pod": "{0}", {1}}}],
           "pods": [{{"time": "2027-01-02T03:10:00Z", "until": "2027-01-02T03:15:00Z", "namespace": "ran", "pod": "{0}", "cpus": "2",
                      "recorded_seconds": 300, "culprits": [{{{1}, "cpus": "2", "seconds": {3}}}]}}]}})",
      pod, culprit, longest, 10 * longest));
}

TEST(FleetStalls, SaysWhoSufferedAnywhereAndWhoCausedIt) {
  FleetApi api;
  api.add_agent("a", with_stalls("du-0", "backup.service", 0.005));
  api.add_agent("b", with_stalls("du-1", "backup.service", 0.02));
  api.add_agent("c", with_stalls("du-2", "chrony.service", 0.0002));
  const Finished done = api.plugin({"stalls", "--since", "10m"});
  EXPECT_EQ(done.status, 0) << done.err;
  const std::string text = join(words(done.out), " ");
  EXPECT_TRUE(mentions(text, "TO b ran/du-1 200ms 20ms 2027-01-0"));
  EXPECT_TRUE(mentions(
      text, "NODES tar (backup.service) 250ms 2 2 Stalls did harm to 2 of 3 pinned pods."));
  const Document json = must(Document::parse(api.plugin({"stalls", "-o", "json"}).out));
  EXPECT_EQ(json["verdicts"].items().at(0)["node"].text(), "b");
  EXPECT_EQ(json["until"].text(), "2027-01-02T03:15:00.000000Z");
  EXPECT_TRUE(mentions(api.plugin({"stalls", "-o", "trace"}).err, "pass one --node"));
  EXPECT_TRUE(mentions(api.plugin({"status", "-o", "trace"}).err, "only stalls and waits"));
}

}  // namespace
}  // namespace cpuwarden::test
