#include "agent/sources/objects/saved_view.h"
#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

std::string autoscaler(int desired, const std::string& load) {
  return fmt::format(
      R"({{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{{"name":"h","namespace":"n"}},
    "spec":{{"scaleTargetRef":{{"kind":"Deployment","name":"d"}},"metrics":[{{"type":"External","external":{{"target":{{"averageValue":"10"}}}}}}]}},
    "status":{{"desiredReplicas":{},"currentMetrics":[{{"type":"External","external":{{"current":{{"averageValue":"{}"}}}}}}]}}}})",
      desired, load);
}

std::string deployment(int wanted, int running) {
  return fmt::format(
      R"({{"apiVersion":"apps/v1","kind":"Deployment","metadata":{{"name":"d","namespace":"n"}},
    "spec":{{"replicas":{}}},"status":{{"replicas":{}}}}})",
      wanted, running);
}

// Each step is a surge, and then the autoscaler's new count.
bool runs_away(const std::vector<std::pair<int, int>>& steps, const std::string& load,
               Duration later = 0s) {
  SavedCluster cluster(autoscaler(100, load) + deployment(100, 100));
  cluster.settings.replay = false;
  ClusterStore rollouts({"apps", "v1", "Deployment"}, cluster);
  ClusterStore autoscalers({"autoscaling", "v2", "HorizontalPodAutoscaler"}, cluster);
  for (int wanted = 100; const auto& [surge, next] : steps) {
    cluster.now.monotonic += 15s;
    rollouts.put({}, must(Document::parse(deployment(std::exchange(wanted, next), surge))).root());
    rollouts.put({}, must(Document::parse(deployment(next, surge))).root());
    autoscalers.put({}, must(Document::parse(autoscaler(next, load))).root());
  }
  cluster.now.monotonic += later;
  return !cluster.check("hpa_runaway").empty();
}

TEST(HpaRunaway, TheSurgeFedBackTwice) {
  EXPECT_TRUE(runs_away({{125, 125}, {157, 157}}, "10500m"));
}

TEST(HpaRunaway, NotForRealLoadUnknownLoadOneStepOrThePast) {
  EXPECT_FALSE(runs_away({{125, 125}, {157, 157}}, "12"));
  EXPECT_FALSE(runs_away({{125, 125}, {157, 157}}, ""));
  EXPECT_FALSE(runs_away({{125, 125}, {157, 130}}, "10"));
  EXPECT_FALSE(runs_away({{125, 100}, {125, 100}}, "10"));
  EXPECT_FALSE(runs_away({{125, 125}, {157, 157}}, "10", 11min));
}

TEST(HpaRunaway, SavedObjectsShowAStepUnderWay) {
  EXPECT_EQ(SavedCluster(autoscaler(125, "10") + deployment(100, 125)).check("hpa_runaway").size(),
            1U);
  EXPECT_TRUE(
      SavedCluster(autoscaler(100, "10") + deployment(100, 125)).check("hpa_runaway").empty());
}

TEST(HpaRunaway, CalmIsWithinTheAutoscalersOwnTolerance) {
  const auto is_found = [](const std::string& load, const std::string& tolerance) {
    std::string own = autoscaler(125, load);
    own.insert(own.find("\"metrics\""),
               fmt::format(R"("behavior":{{"scaleUp":{{"tolerance":"{}"}}}},)", tolerance));
    return !SavedCluster(own + deployment(100, 125)).check("hpa_runaway").empty();
  };
  EXPECT_FALSE(is_found("10500m", "10m"));
  EXPECT_TRUE(is_found("12", "0.3"));
}

}  // namespace
}  // namespace cpuwarden::test
