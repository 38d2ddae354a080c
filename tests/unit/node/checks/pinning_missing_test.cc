#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/owned_node.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

bool is_reported_after(const std::function<void(Scene&, Pod&)>& change) {
  Scene scene;
  change(scene, scene.start("dpdk", "0-7").bind("dpdk", 2));
  return !scene.check("pinning_missing").empty();
}

TEST(PinningMissing, AnEntitledRunningContainerWithNoEntry) {
  Scene scene;
  scene.start("dpdk", "0-7").bind("dpdk", 2);
  EXPECT_EQ(scene.one("pinning_missing").severity, Severity::kCritical);
  EXPECT_EQ(scene.one("pinning_missing").expected, "2");
  EXPECT_TRUE(scene.assign("dpdk", "2-3").check("pinning_missing").empty());
}

TEST(PinningMissing, NotWithoutEntitlement) {
  EXPECT_FALSE(is_reported_after([](Scene&, Pod& pod) { pod.guaranteed = false; }));
  EXPECT_FALSE(is_reported_after(
      [](Scene&, Pod& pod) { pod.containers[0].requests["cpu"] = Quantity::from_millis(1500); }));
  EXPECT_FALSE(
      is_reported_after([](Scene&, Pod& pod) { pod.pod_limits["cpu"] = Quantity::from_units(2); }));
  EXPECT_FALSE(is_reported_after([](Scene&, Pod& pod) { pod.kata = true; }));
  EXPECT_FALSE(
      is_reported_after([](Scene& scene, Pod&) { scene.cpu_ledger = {.policy = "none"}; }));
}

TEST(PinningMissing, NotIfOnlyAStaleStatusSaysThatItRuns) {
  EXPECT_FALSE(is_reported_after([](Scene& scene, Pod& pod) { scene.cgroups[pod.uid] = {}; }));
}

TEST(PinningMissing, GoesByWhatAPodWasAdmittedWithAfterARefusedResize) {
  const NodeFiles node;
  node.start("db", cpus("0-7"));
  node.write(
      fmt::format("{}/cri-containerd-{}.scope/cpu.max", NodeFiles::cgroup_of("db"), id_of("db")),
      "10000 100000");
  std::string pod = running_pod_json("db", R"({"limits":{"cpu":"1","memory":"1Gi"}})");
  const auto kinds = [&] {
    const std::string objects = node.write("objects.json", std::string(kWorkerNode) + pod);
    return ClockedAuditor(node, {"--grace", "0", "--objects", objects}).kinds();
  };
  EXPECT_EQ(kinds(), (Arguments{"pinning_missing", "cpu_quota_drift"}));
  pod.insert(
      pod.find(R"("containerID")"),
      R"("allocatedResources":{"cpu":"500m"},"resources":{"requests":{"cpu":"500m"},"limits":{"cpu":"500m"}},)");
  EXPECT_EQ(kinds(), Arguments{});
  pod.insert(
      pod.find(R"("phase")"),
      R"("conditions":[{"type":"PodResizePending","status":"True","reason":"Infeasible"}],)");
  EXPECT_EQ(kinds(), Arguments{"cpu_quota_drift"}) << "a refused resize hides no drift for good";
}

}  // namespace
}  // namespace cpuwarden::test
