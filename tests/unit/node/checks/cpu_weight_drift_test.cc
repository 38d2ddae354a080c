#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Pod& weigh(Scene& scene, const std::string& name, std::int64_t millis, CpuWeight own,
           CpuWeight pods) {
  Pod& pod = scene.start(name, "0-7").bind(name);
  pod.containers[0].requests = {{"cpu", Quantity::from_millis(millis)}};
  scene.details(name).weight = own;
  scene.pod_details(name).weight = pods;
  return pod;
}

TEST(CpuWeightDrift, NotUnderEitherFormulaNorInShares) {
  for (const auto& [millis, linear, quadratic, shares] : {std::tuple{0, 1, 1, 2},
                                                          {100, 4, 17, 102},
                                                          {1000, 39, 100, 1024},
                                                          {4000, 157, 303, 4096},
                                                          {300'000, 10'000, 10'000, 262'144}}) {
    Scene scene;
    weigh(scene, "old", millis, {linear}, {linear});
    weigh(scene, "new", millis, {quadratic}, {linear});
    weigh(scene, "v1", millis, {shares, true}, {shares, true});
    EXPECT_TRUE(scene.check("cpu_weight_drift").empty()) << millis;
  }
}

TEST(CpuWeightDrift, ExpectsWhatTheNodesOtherCgroupsWereGiven) {
  Scene scene;
  weigh(scene, "other", 1000, {100}, {39});
  weigh(scene, "web", 4000, {100}, {157});
  const Finding finding = scene.one("cpu_weight_drift");
  EXPECT_EQ(finding.message,
            "Container app of pod default/web has a cpu.weight of 100, but its request of 4 calls "
            "for 303");
  weigh(scene, "web", 4000, {303}, {100});
  EXPECT_EQ(scene.one("cpu_weight_drift").expected, "157");
  EXPECT_EQ(scene.one("cpu_weight_drift").container, "");
}

TEST(CpuWeightDrift, APodsWeightCoversItsInitPeakAndOverhead) {
  Scene scene;
  Pod& pod = weigh(scene, "web", 500, {512, true}, {2304, true});
  pod.containers.push_back(
      {.role = ContainerRole::kInit, .requests = {{"cpu", Quantity::from_units(2)}}});
  pod.overhead["cpu"] = Quantity::from_millis(250);
  EXPECT_TRUE(scene.check("cpu_weight_drift").empty());
}

TEST(CpuWeightDrift, NotDuringAResizeOrWhereANeighbourSetsIt) {
  for (const auto excuse : std::vector<void (*)(Scene&, Pod&)>{
           [](Scene&, Pod& pod) { pod.resizing = true; }, [](Scene&, Pod& pod) { pod.kata = true; },
           [](Scene&, Pod& pod) { pod.containers[0].requests["kubernetes.io/batch-cpu"] = {}; },
           [](Scene& scene, Pod&) { scene.details("web").weight = {0}; },
           [](Scene& scene, Pod&) {
             scene.sources[Source::kNri] = SourceStatus::ok();
             scene.nri_ledger.policy = "topology-aware";
           }}) {
    Scene scene;
    Pod& pod = weigh(scene, "web", 1000, {7}, {39});
    ASSERT_EQ(scene.check("cpu_weight_drift").size(), 1U);
    excuse(scene, pod);
    EXPECT_TRUE(scene.check("cpu_weight_drift").empty());
  }
}

}  // namespace
}  // namespace cpuwarden::test
