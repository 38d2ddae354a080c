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

}  // namespace
}  // namespace cpuwarden::test
